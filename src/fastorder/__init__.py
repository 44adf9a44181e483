"""Multi-label classification and label ranking by optimal label orders, solved exactly and fast."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ._orders import Orders
from ._solver import TimeLimitWarning, build_program, consensus, solve, solve_scores

if TYPE_CHECKING:
    from ._estimators import OrderClassifier, OrderRanker, audit, load
    from ._plot import plot_order

__version__ = "0.4.0"

__all__ = [
    "OrderClassifier",
    "OrderRanker",
    "Orders",
    "TimeLimitWarning",
    "audit",
    "build_program",
    "consensus",
    "load",
    "plot_order",
    "solve",
    "solve_scores",
]

# Imported on first use, so that users of the solver alone do not wait for scikit-learn.
_LAZY_NAMES = {
    **dict.fromkeys(["OrderClassifier", "OrderRanker", "audit", "load"], "_estimators"),
    "plot_order": "_plot",
}
_LAZY_MODULES = ("baselines", "compat", "datasets", "experiments", "metrics")


def __getattr__(name: str) -> Any:
    if name in _LAZY_NAMES:
        return getattr(import_module(f".{_LAZY_NAMES[name]}", __name__), name)
    if name in _LAZY_MODULES:
        return import_module(f".{name}", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*__all__, *_LAZY_MODULES])
