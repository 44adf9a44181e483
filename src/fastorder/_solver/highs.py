"""HiGHS, as the LP solver of the branch-and-cut."""

from collections.abc import Callable
from typing import Any, NamedTuple

import highspy
import numpy as np
from numpy.typing import NDArray

_Status = highspy.HighsModelStatus
_PAUSES = (_Status.kTimeLimit, _Status.kIterationLimit, _Status.kInterrupt)
_NO_INDICES = np.empty(0, np.int32)
_NO_VALUES = np.empty(0)


def new_highs(is_stopped: Callable[[], bool], **options: Any) -> highspy.Highs:
    """A silent solver that gives up once `is_stopped()`.

    Use it on a thread of our own: the first run on a thread fixes that thread's `threads` option.
    """
    highs = highspy.Highs()
    for name, value in {"output_flag": False, "threads": 1, **options}.items():
        highs.setOptionValue(name, value)
    for event in (highs.cbSimplexInterrupt, highs.cbMipInterrupt):
        event.subscribe(lambda call: call.interrupt(is_stopped()))
    return highs


class LpResult(NamedTuple):
    solved: bool
    failed: bool
    pivots: int
    values: NDArray[np.float64]
    duals: NDArray[np.float64]


class WarmLp:
    """A minimisation that keeps its basis while rows and columns come and go."""

    def __init__(self, is_stopped: Callable[[], bool]) -> None:
        self._highs = new_highs(is_stopped, presolve="off", dual_feasibility_tolerance=1e-9)

    def add_columns(self, costs: NDArray[np.float64], upper: NDArray[np.float64]) -> None:
        lower = np.zeros(len(costs))
        self._highs.addCols(
            len(costs), costs, lower, upper, 0, _NO_INDICES, _NO_INDICES, _NO_VALUES
        )

    def add_rows(
        self,
        limits: NDArray[np.float64],
        starts: NDArray[np.int32],
        columns: NDArray[np.int32],
        coefficients: NDArray[np.float64],
    ) -> None:
        lower = np.full(len(limits), -np.inf)
        self._highs.addRows(len(limits), lower, limits, len(columns), starts, columns, coefficients)

    def drop_rows(self, rows: NDArray[np.int32]) -> None:
        self._highs.deleteRows(len(rows), rows)

    def set_bounds(self, column: int, lower: float, upper: float) -> None:
        self._highs.changeColBounds(column, lower, upper)

    def run(self, seconds: float, most_pivots: int) -> LpResult:
        highs = self._highs
        # For LPs, the limit counts all runs of this object.
        highs.setOptionValue("time_limit", highs.getRunTime() + max(seconds, 0.0))
        highs.setOptionValue("simplex_iteration_limit", min(most_pivots, 2**31 - 1))
        highs.run()
        if highs.getModelStatus() == _Status.kUnknown:
            # From an old basis, HiGHS may stall just outside its tolerances.
            highs.clearSolver()
            highs.run()
        status = highs.getModelStatus()
        solution = highs.getSolution()
        return LpResult(
            solved=status == _Status.kOptimal,
            failed=status != _Status.kOptimal and status not in _PAUSES,
            pivots=max(0, highs.getInfo().simplex_iteration_count),
            values=np.array(solution.col_value),
            duals=np.array(solution.row_dual),
        )
