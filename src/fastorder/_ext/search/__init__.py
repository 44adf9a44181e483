"""Kernels that find optimal orders and prove them."""
