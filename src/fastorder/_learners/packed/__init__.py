"""Fitted trees as flat arrays, and their walkers."""
