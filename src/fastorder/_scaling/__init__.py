"""The study of solving time against the number of labels."""
