"""Saved models: arrays and JSON, never pickle. docs/saved-models.md specifies the format."""

from .contents import OPTIONAL_ATTRIBUTES, Contents, load_model, save_model

__all__ = ["OPTIONAL_ATTRIBUTES", "Contents", "load_model", "save_model"]
