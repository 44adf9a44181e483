"""The built-in methods, and which of them share their models."""

from collections.abc import Iterable
from typing import Any

from ..._variants import VARIANTS

# Methods of one family share their fitted models, so they are run and stored together.
FAMILIES = {
    **{name: variant.order for name, variant in VARIANTS.items()},
    "BR": "labels",
    "CC": "chain",
    "CLR": "labels",
    "CLR-original": "labels",
    "ECC": "chains",
}
# The parameters of the methods that are an `OrderClassifier` with a noise model.
CORRECTED: dict[str, dict[str, Any]] = {
    "corrected": {"noise": "auto", "rule": "f1"},
    "corrected-missing": {"noise": (0, "auto"), "rule": "f1"},
    "corrected-both": {"noise": ("auto", "auto"), "rule": "f1"},
    "corrected-macro": {"noise": "auto", "rule": "macro-f1"},
}
# These all rest on held-out scores, and each is a family of its own.
ON_REQUEST = {"BR-tuned": "tuned", **{name: name for name in CORRECTED}}
METHODS = (*FAMILIES, *ON_REQUEST)
CHAINS = ("CC", "ECC")
CLR_FORMS = {"CLR": "paper", "CLR-original": "original"}
# Part of the folder's format: a variant's labels are stored under these rules, and the settings'.
STORED_RULES = ("consistent", "paper")


def check_method_name(name: object) -> None:
    """Refuse a name that the user cannot give an estimator."""
    if not isinstance(name, str) or not name.strip():
        raise ValueError(f"an estimator's name must be text; got {name!r}")
    if name in METHODS:
        raise ValueError(f"{name} is a built-in method: give your estimator another name")


def uses_recall(methods: Iterable[str]) -> bool:
    return any(method in CORRECTED for method in methods)


def default_methods(with_chains: bool) -> tuple[str, ...]:
    return tuple(method for method in FAMILIES if with_chains or method not in CHAINS)
