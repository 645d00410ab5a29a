"""Find clusters by competitive learning in its batch form, k-means."""

import warnings
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from neurogen.data.dataset import Dataset
from neurogen.data.frames import Frames
from neurogen.data.subsets import sample
from neurogen.errors import InputError
from neurogen.fixed import Reals
from neurogen.quantising.calibration import standardise
from neurogen.rules.prototype import Competitive
from neurogen.training.options import Options
from neurogen.training.scaling import describe_inputs
from neurogen.training.tasks.task import Unsupervised

_TRIED, _MAX_ROWS, _JUDGED_ROWS = range(2, 11), 20_000, 2000
_DISTINCT, _MAX_SHOWN = 0.35, 10


class Clustering(Unsupervised):
    holds_out = False

    def options(self, data: Dataset, options: Options) -> Options:
        names = None, Competitive.kind
        options = self._for_its_model(data, options, suited=options.rule in names)
        if options.learn not in names:
            raise InputError("Clusters go on learning by --learn competitive.")
        return replace(options, learn=Competitive.kind, rate=options.rate or Competitive.usual_rate)

    def labelled(self, data: Dataset, options: Options) -> Dataset:
        return _with_clusters(data, options)


def _with_clusters(data: Dataset, options: Options) -> Dataset:
    """Label each row with its cluster. With no count given, take the one of best silhouette."""
    from sklearn.cluster import KMeans
    from sklearn.metrics import silhouette_score

    rows = standardise(data.inputs, describe_inputs(data, options, options.scaled)).clip(-8, 8)
    some, judged = rows[sample(len(rows), _MAX_ROWS)], rows[sample(len(rows), _JUDGED_ROWS)]
    distinct = len(np.unique(some, axis=0))
    possible = [k for k in _TRIED if k == 2 or k < distinct]
    counts = [options.clusters] if options.clusters else possible
    if counts[0] > distinct:
        raise InputError(
            f"{counts[0]} clusters need as many different rows, and there are {distinct}."
        )
    seed = options.seed % 2**32
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        fits = [KMeans(k, n_init=4, tol=0, random_state=seed).fit(some) for k in counts]
    found = [fit.predict(judged) for fit in fits]
    scores = [silhouette_score(judged, it) if 1 < len(set(it)) < len(it) else 0 for it in found]
    best, score = fits[int(np.argmax(scores))], max(scores)
    # Numbered along the first input, so that the names do not hang on the seed.
    ranks = np.argsort(np.lexsort(best.cluster_centers_.T[::-1]))
    labels = [str(i) for i in range(len(ranks))]
    members = ranks[best.predict(rows)]
    verdict = "stand apart" if score >= _DISTINCT else "overlap, and may mean nothing"
    notes = [f"found {len(ranks)} clusters; their silhouette is {score:.2f}, so they {verdict}"]
    for cluster in np.unique(members)[:_MAX_SHOWN]:
        own = members == cluster
        notes.append(f"cluster {cluster} has {_described(data[own], rows[own])}")
    return replace(data, labels=labels, targets=1.0 * members[:, None], notes=[*data.notes, *notes])


def _described(cluster: Dataset, standardised: Reals) -> str:
    """Features are in no unit of the user's, so those get an example in place of a centre."""
    if isinstance(cluster, Frames) and cluster.noun:
        nearest = np.linalg.norm(standardised - standardised.mean(axis=0), axis=1).argmin()
        (place,) = cluster[nearest : nearest + 1].places()
        return f"{len(cluster):,} {cluster.noun}, of which the most typical ends at {place}"
    centre = zip(cluster.input_names[:4], cluster.inputs.mean(axis=0), strict=False)
    return f"{len(cluster):,} rows, around " + ", ".join(f"{name} {it:.4g}" for name, it in centre)
