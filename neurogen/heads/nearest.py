"""The class of the nearest prototype, with a softmax of the distances for its confidence."""

from neurogen.heads.softmax import Softmax
from neurogen.metrics.evaluation import Evaluation
from neurogen.records import Words
from neurogen.stages.class_means import ClassMeans
from neurogen.stages.prototypes import Prototypes


class ByDistance(Softmax):
    follows = Prototypes

    @property
    def no_class(self) -> str:
        return super().no_class or "nothing taught yet"


class Nearest(ByDistance):
    kind = "nearest"


class Clusters(ByDistance):
    kind, hit, examples = "clusters", "in their own cluster", ("Predict",)

    @property
    def words(self) -> Words:
        return Words(f"a competitive layer of {len(self.labels)} points")

    def verdict(self, seen: Evaluation) -> str:
        return "Clusters have no right answer. Judge them by where they lie." * seen.is_on_itself


class NetworkOrNearest(Softmax):
    kind, follows = "network_or_nearest", ClassMeans

    @property
    def takes_regions(self) -> bool:
        return True
