"""Kernels that convert orders, and that write the whole integer program."""
