"""Drawing an order."""

from .hasse import plot_order

__all__ = ["plot_order"]
