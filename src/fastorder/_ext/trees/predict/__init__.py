"""Sending rows through packed trees."""
