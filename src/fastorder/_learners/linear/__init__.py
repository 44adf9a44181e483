"""Ridge regression on all labels at once: the learner "linear", and the same with a kernel."""
