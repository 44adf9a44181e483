"""A drop-in backend for preorder4mlc, the package of the method's authors."""

from ._backend import backend, install, uninstall
from ._layout import convert_proba
from ._search import Search_BOParOs, Search_BOPreOs

__all__ = ["Search_BOParOs", "Search_BOPreOs", "backend", "convert_proba", "install", "uninstall"]
