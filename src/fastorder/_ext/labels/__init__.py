"""Kernels on the distribution of a row's label vector."""
