"""A calibrated model as arrays. docs/internals/saved-format.md lists them."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .._learners import Model, read_scorer
from .._saving import Arrays, Groups, Stored, join_parts, make_group
from .._utils.arrays import check_layout, check_vector, require
from .._variants import N_STATES
from .chances import Calibration, find_margins
from .link import Link
from .noise import Rates
from .thresholds import Thresholds

if TYPE_CHECKING:
    from .model import CalibratedModel

GROUP = "correction"
_KIND = "calibrated"
_KIND_OF_VERSION_2 = "corrected"
_CALIBRATION_ARRAYS = ("slopes", "intercepts", "empty_weights")


def write_groups(model: "CalibratedModel") -> Groups:
    arrays: Arrays = {name: getattr(model.calibration, name) for name in _CALIBRATION_ARRAYS}
    rates = model.calibration.rates
    arrays["rate"] = np.array(rates[:1] if rates.spurious == rates.missing else rates, float)
    parts = {}
    for number, (scorer, link) in enumerate(zip(model.scorers, model.links, strict=True)):
        parts[f"scorer{number}"] = scorer.to_arrays()
        if link is not None:
            arrays[_name_link(number)] = np.array(link)
    if not isinstance(model.pairs, Model):
        arrays["log_ratios"] = model.pairs
    elif model.pairs is not model.scorers[-1]:
        parts["correlations"] = model.pairs.to_arrays()
    if model.thresholds is not None:
        arrays["macro_f1"] = model.thresholds.macro_f1
        recall_name = "score_recall" if model.thresholds.on_scores else "recall"
        arrays[recall_name] = model.thresholds.recall
    constants: Groups = {}, {"constants": model.constants}
    return join_parts(constants, make_group(GROUP, _KIND, arrays), **parts)


def read_fields(stored: Stored) -> dict[str, Any]:
    """The fields of the `CalibratedModel` that is stored."""
    is_known = stored.kinds[GROUP] in (_KIND, _KIND_OF_VERSION_2)
    require(is_known, "the correction is of an unknown kind")
    arrays = stored.part(GROUP, 2).arrays
    check_layout("slopes", arrays["slopes"], np.float64, 2)
    n_scorers = len(arrays["slopes"])
    links = tuple(_read_link(arrays, number) for number in range(n_scorers))
    calibration = Calibration(
        _read_rates(arrays["rate"]),
        arrays["slopes"],
        arrays["intercepts"],
        arrays["empty_weights"],
        find_margins(links),
    )

    has_pair_models = any(group.startswith("correlations/") for group in stored.kinds)
    n_states = [2] * n_scorers
    if not has_pair_models and "log_ratios" not in arrays:
        n_states[-1] = N_STATES["preorder"]
    scorers = tuple(
        read_scorer(stored.part(f"scorer{number}", n_states[number])) for number in range(n_scorers)
    )
    pairs: Any = scorers[-1]
    if "log_ratios" in arrays:
        pairs = arrays["log_ratios"]
    elif has_pair_models:
        pairs = read_scorer(stored.part("correlations", N_STATES["preorder"]))
    return {
        "scorers": scorers,
        "links": links,
        "calibration": calibration,
        "constants": stored.arrays["constants"],
        "pairs": pairs,
        "n_states": stored.n_states,
        "thresholds": _read_thresholds(arrays),
    }


def _name_link(number: int) -> str:
    return f"link{number or ''}"


def _read_link(arrays: Arrays, number: int) -> Link | None:
    name = _name_link(number)
    if name not in arrays:
        return None
    check_vector(name, arrays[name], len(Link._fields))
    return Link(*arrays[name].tolist())


def _read_rates(rates: NDArray[Any]) -> Rates:
    check_layout("rate", rates, np.float64, 1)
    require(len(rates) in (1, 2), "there must be one or two rates of noise")
    return Rates(rates.item(0), rates.item(-1))


def _read_thresholds(arrays: Arrays) -> Thresholds | None:
    if arrays.keys().isdisjoint({"macro_f1", "recall", "score_recall"}):
        return None
    on_scores = "score_recall" in arrays
    recall = arrays["score_recall" if on_scores else "recall"]
    return Thresholds(arrays["macro_f1"], recall, on_scores)
