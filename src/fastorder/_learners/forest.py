"""Random forests, one for each pair or label."""

from .separate import PackedForestLearner


class ForestLearner(PackedForestLearner):
    """The learner of a prototype whose type is exactly `RandomForestClassifier`."""
