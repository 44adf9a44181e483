"""The learner "linear": ridge regression on all labels at once."""
