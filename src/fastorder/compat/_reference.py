"""Running and timing preorder4mlc's own search, for tests, benchmarks and the scaling study."""

import time
import warnings
from typing import Any

import numpy as np
from joblib import parallel_config
from numpy.typing import NDArray

from .._utils.extras import import_extra
from .._utils.threads import map_pieces
from .._variants import Variant, check_option
from ._backend import get_original
from ._layout import to_pairs, to_square
from ._search import SEARCHES, to_scores
from ._settings import SOLVER, TIME_LIMITS, environment

_LIMITS = (*TIME_LIMITS.values(), "HIGHS_MIP_REL_GAP", "HIGHS_NODE_LIMIT")


def time_original(
    proba: NDArray[np.floating], variant: Variant, solver: str, *, with_encoder: bool = True
) -> tuple[float, NDArray[np.float64]]:
    """The original's mean seconds per instance of `(n, pairs, 4)`, and its objectives.

    Its search builds the integer program once per call, which weighs on the mean of a few
    instances as it would not on a real batch. `with_encoder=False` leaves that time out.
    """
    if len(proba) == 0:
        raise ValueError("timing preorder4mlc needs at least one instance")
    square = to_square(proba, variant.n_states)
    seconds, (_, orders, _, _) = run_original(square, variant, solver, with_encoder=with_encoder)
    scores = to_scores(to_pairs(square), variant.target).reshape(len(proba), -1)
    return seconds / len(proba), (scores * np.round(orders)).sum(axis=1)


def run_original(
    square: NDArray[np.floating], variant: Variant, solver: str, *, with_encoder: bool = True
) -> tuple[float, tuple[Any, ...]]:
    """The seconds and the result of the original search: one thread, no limit, no backend."""
    check_option("solver", solver, TIME_LIMITS)
    module = import_extra("preorder4mlc.searching_algorithms", "compat")
    # The original imports its solvers inside the search, and its HiGHS falls back on GLPK.
    import_extra("cvxopt.glpk", "compat")
    class_name, method_name = SEARCHES[variant.order]
    search_class = getattr(module, class_name)
    method = get_original(search_class, method_name)
    target = module.TargetMetric(variant.target.capitalize())
    search = search_class(square, len(square), square.shape[2], target, variant.height)

    # preorder4mlc has no public way to build its program apart from solving it.
    encoder_name = f"_encode_parameters_{method_name}"
    encoder: Any = getattr(search, encoder_name, None)
    if encoder is None and not with_encoder:
        raise ImportError(f"this preorder4mlc has no {encoder_name}: install preorder4mlc==1.0.2")
    start = 0.0

    def encode_and_restart_clock(columns: dict[str, int]) -> Any:
        nonlocal start
        program = encoder(columns)
        start = time.perf_counter()
        return program

    def work(search: Any) -> tuple[float, Any]:
        nonlocal start
        _confine_highs_to_this_thread()
        with parallel_config("sequential"):
            start = time.perf_counter()
            result = method(search)
        return time.perf_counter() - start, result

    def stop() -> None:
        # The search checks its target before each instance, and raises if it is unknown.
        search.target_metric = None

    if not with_encoder:
        setattr(search, encoder_name, encode_and_restart_clock)
    with environment({SOLVER: solver, **dict.fromkeys(_LIMITS)}):
        (outcome,) = map_pieces(work, [search], 1, stop)
    return outcome


def _confine_highs_to_this_thread() -> None:
    """The first run of SciPy's HiGHS on a thread fixes the number of threads for the later ones."""
    from scipy.optimize import milp

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Unrecognized options")
        milp([1.0], integrality=[1], options={"threads": 1})
