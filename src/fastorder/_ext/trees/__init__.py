"""Kernels that grow and walk decision trees."""
