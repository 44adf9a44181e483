"""Saved models: arrays and JSON, never pickle. docs/saved-models.md specifies the format."""

from .container import is_saved_model
from .contents import LATER_PARAMS, OPTIONAL_ATTRIBUTES, Contents, load_model, save_model

__all__ = [
    "LATER_PARAMS",
    "OPTIONAL_ATTRIBUTES",
    "Contents",
    "is_saved_model",
    "load_model",
    "save_model",
]
