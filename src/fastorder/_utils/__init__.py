"""Threads, progress, atomic files and optional dependencies."""
