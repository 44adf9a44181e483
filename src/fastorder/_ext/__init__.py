"""Compiled kernels. They trust their callers, which validate all input."""
