"""Learners that give one score for each label, and no pairs: the calibration adds those."""
