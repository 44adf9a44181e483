"""Reporting an experiment: its tables, plots and the methods' ranks."""
