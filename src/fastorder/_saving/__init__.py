"""Saved models: arrays and JSON, never pickle. docs/saved-models.md specifies the format."""

from .contents import LATER_PARAMS, OPTIONAL_ATTRIBUTES, Contents, load_model, save_model

__all__ = ["LATER_PARAMS", "OPTIONAL_ATTRIBUTES", "Contents", "load_model", "save_model"]
