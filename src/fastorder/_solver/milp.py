"""The paper's method as written: the whole program, on the HiGHS MIP solver."""

import itertools
import threading
import time
from collections.abc import Callable

import highspy
import numpy as np
from numpy.typing import NDArray

from .._ext.search.stages import STAGES
from .._utils.threads import map_pieces
from .budget import Limits
from .highs import new_highs
from .instances import Instances
from .program import Program, build_program
from .results import Results
from .staged import run_stages

# HiGHS's tolerances are absolute, so the loss of the best order known is scaled to this.
_SCALED_LOSS = 1e4
_OPTIONS = {
    "mip_rel_gap": 0.0,
    "mip_abs_gap": 1e-8,
    "dual_feasibility_tolerance": 1e-9,
    "mip_feasibility_tolerance": 1e-8,
    "mip_heuristic_run_feasibility_jump": False,
    "presolve": "off",
}


def run_milp(
    instances: Instances,
    limits: Limits,
    n_threads: int,
    report: Callable[[int, int], object] = lambda n_finished, n_unproven: None,
) -> Results:
    """Solve every instance with HiGHS, whether or not its best states conflict."""
    program = build_program(instances.n_labels, order=instances.order, height=instances.height)
    # Checks the input, sets the scale, and stands in where HiGHS finds nothing better in time.
    results = run_stages(instances, limits, n_threads, stages=())
    if instances.n_labels == 1:
        results.stage[:] = STAGES.index("milp")
        return results
    claims = itertools.count()
    finished: list[int] = []
    stopped = threading.Event()

    def work(worker: int) -> None:
        for instance in claims:
            if instance >= len(instances) or stopped.is_set():
                break
            seconds = min(limits.each - results.seconds[instance], limits.seconds_left())
            _solve_instance(instances, program, results, instance, seconds, stopped.is_set)
            finished.append(instance)

    def tick() -> None:
        report(len(finished), int(np.sum(results.stage[finished[:]] == 0)))

    workers = range(min(n_threads, len(instances)))
    # HiGHS cannot be interrupted while it solves a MIP's first LP.
    list(map_pieces(work, workers, n_threads, stopped.set, tick, patience=0.5))
    instances.check_objectives(results.objective)
    return results


def _solve_instance(
    instances: Instances,
    program: Program,
    results: Results,
    instance: int,
    seconds: float,
    is_stopped: Callable[[], bool],
) -> None:
    if results.stage[instance] or seconds <= 0:
        return
    start = time.perf_counter()
    scores = instances.scores(instance)
    allowed = scores > -np.inf
    scale = 2.0**-400 if np.abs(scores[allowed]).max() > 1e200 else 1.0  # keeps differences finite
    scores *= scale
    costs = scores.max(axis=1, keepdims=True) - scores
    # As in the kernels, a forbidden state costs twice as much as any allowed order can.
    penalty = 2 * np.where(allowed, costs, 0).max(axis=1).sum() or 1.0
    costs[~allowed] = penalty
    pairs = np.arange(len(costs))
    states = results.states[instance]
    loss, bound, is_solved = costs[pairs, states].sum(), 0.0, False
    unit = np.inf
    # A far better order than the one that set the scale calls for another round.
    while not is_stopped():
        next_unit = loss or costs[costs > 0].min(initial=1.0)
        if not next_unit < 0.1 * unit:
            break
        unit = next_unit
        # A state that costs more than a known order is in no better one, at any price.
        scaled = np.minimum(costs, 2 * unit) / unit * _SCALED_LOSS
        left = start + seconds - time.perf_counter()
        found, scaled_bound, is_solved = _run_highs(program, scaled, left, is_stopped)
        if found is not None and (is_solved or costs[pairs, found].sum() < loss):
            states[:] = found
            loss = costs[pairs, states].sum()
        bound = max(0.0, scaled_bound / _SCALED_LOSS * unit)
        if not is_solved or loss == 0:
            break
    with np.errstate(over="ignore"):
        if allowed[pairs, states].all():
            gap = max(0.0, loss - bound)
            objective = scores[pairs, states].sum() / scale
            is_proven, most = gap <= instances.tolerance(loss), objective + gap / scale
            results.objective[instance] = objective if np.isfinite(objective) else np.nan
        else:
            is_proven = bound > 0.75 * penalty
            most = -np.inf if is_proven else (scores.max(axis=1).sum() - bound) / scale
    results.bound[instance] = most
    results.stage[instance] = STAGES.index("milp" if is_proven else "unproven")
    results.seconds[instance] += time.perf_counter() - start


def _run_highs(
    program: Program, costs: NDArray[np.float64], seconds: float, is_stopped: Callable[[], bool]
) -> tuple[NDArray[np.intp] | None, float, bool]:
    """The best states found, a bound on their cost, and whether HiGHS finished."""
    highs = new_highs(is_stopped, time_limit=max(seconds, 0.0), **_OPTIONS)
    matrix = program.matrix
    highs.passModel(
        costs.size,
        matrix.shape[0],
        matrix.nnz,
        int(highspy.MatrixFormat.kRowwise),
        int(highspy.ObjSense.kMinimize),
        0.0,
        costs.ravel(),
        np.zeros(costs.size),
        np.ones(costs.size),
        program.lower,
        program.upper,
        matrix.indptr,
        matrix.indices,
        matrix.data,
        np.full(costs.size, int(highspy.HighsVarType.kInteger), np.int32),
    )
    highs.run()
    info = highs.getInfo()
    states = None
    if info.primal_solution_status == highspy.SolutionStatus.kSolutionStatusFeasible:
        states = np.reshape(highs.getSolution().col_value, costs.shape).argmax(axis=1)
    return states, info.mip_dual_bound, highs.getModelStatus() == highspy.HighsModelStatus.kOptimal
