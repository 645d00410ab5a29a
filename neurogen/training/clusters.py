"""Find clusters by competitive learning in its batch form, k-means."""

import warnings
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from neurogen.data.dataset import Dataset
from neurogen.errors import InputError
from neurogen.training.holdout import sample
from neurogen.training.options import Options
from neurogen.training.scaling import standardise
from neurogen.training.trained import describe_inputs

_TRIED, _MOST_ROWS, _JUDGED_ROWS = range(2, 11), 20_000, 2000


def with_clusters(data: Dataset, options: Options) -> Dataset:
    """Label each row with its cluster. With no count given, take the one of best silhouette."""
    from sklearn.cluster import KMeans
    from sklearn.metrics import silhouette_score

    rows = standardise(data.inputs, describe_inputs(data, options, options.scaled)).clip(-8, 8)
    some, judged = rows[sample(len(rows), _MOST_ROWS)], rows[sample(len(rows), _JUDGED_ROWS)]
    distinct = len(np.unique(some, axis=0))
    counts = (
        [options.clusters] if options.clusters else [k for k in _TRIED if k == 2 or k < distinct]
    )
    if counts[0] > distinct:
        raise InputError(
            f"{counts[0]} clusters need as many different rows, and there are {distinct}."
        )
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        fits = [
            KMeans(k, n_init=4, tol=0, random_state=options.seed % 2**32).fit(some) for k in counts
        ]
    best = max(fits, key=lambda it: len(fits) > 1 and silhouette_score(judged, it.predict(judged)))
    # Numbered along the first input, so that the names do not hang on the seed.
    ranks = np.argsort(np.lexsort(best.cluster_centers_.T[::-1]))
    labels = [str(i) for i in range(len(ranks))]
    return replace(data, labels=labels, targets=ranks[best.predict(rows), None].astype(float))
