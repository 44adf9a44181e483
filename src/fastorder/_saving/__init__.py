"""Saved models: arrays and JSON, never pickle. docs/saved-models.md specifies the format."""

from .contents import load_model, save_model

__all__ = ["load_model", "save_model"]
