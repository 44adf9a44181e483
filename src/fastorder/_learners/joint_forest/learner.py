"""The learner "joint-forest"."""

from ..._utils.aliases import FeatureMatrix, LabelMatrix
from ..._utils.threads import count_threads
from ..._variants import N_STATES
from ..base import Holdout, Model, PairLearner, Scored, Targets, Weights
from ..tree_settings import with_bootstrap
from .growth import grow_trees
from .guides import Guide
from .model import JointForest
from .rank_growth import grow_for_ranks


class JointLearner(PairLearner):
    """One joint forest, whichever probabilities are asked for."""

    dtype = JointForest.dtype
    revision = 3

    def fit(self, X: FeatureMatrix, Y: Targets, weights: Weights, goal: str) -> Model:
        if goal == "ranks":
            return grow_for_ranks(self.prototype, X, Y, weights, self.n_jobs, self.verbose)
        order = "partial" if goal == "partial" else "preorder"
        guide = Guide.of(Y, weights)
        trees = grow_trees(
            self.prototype, X, guide, weights, self.n_jobs, self.verbose, may_coarsen=True
        )
        return JointForest.from_trees(trees, Y, X.shape[1], N_STATES[order], weights)

    def fit_held_out(
        self,
        X: FeatureMatrix,
        Y: LabelMatrix,
        weights: Weights,
        holdout: Holdout,
        guide: LabelMatrix | None = None,
    ) -> list[Scored]:
        """The splits are chosen for the `guide`, a table like Y. The leaves keep Y's labels."""
        trees = grow_trees(
            with_bootstrap(self).prototype,
            X,
            Guide.of(Y if guide is None else guide, weights),
            weights,
            self.n_jobs,
            self.verbose,
            groups=holdout.groups,
            may_coarsen=True,
        )
        forest = JointForest.from_trees(trees, Y, X.shape[1], N_STATES["preorder"], weights)
        marginals = forest.out_of_bag_marginals(X, count_threads(self.n_jobs))
        return [Scored(forest, marginals, are_marginals=True)]
