"""Saved models: arrays and JSON, never pickle. docs/internals/saved-format.md has the format."""

from .container import is_saved_model
from .contents import LATER_PARAMS, OPTIONAL_ATTRIBUTES, Contents, load_model, save_model
from .stored import Arrays, Groups, Stored, join_parts, make_group

__all__ = [
    "LATER_PARAMS",
    "OPTIONAL_ATTRIBUTES",
    "Arrays",
    "Contents",
    "Groups",
    "Stored",
    "is_saved_model",
    "join_parts",
    "load_model",
    "make_group",
    "save_model",
]
