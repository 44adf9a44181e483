"""One forest for all labels, whose leaves weigh the training rows."""
