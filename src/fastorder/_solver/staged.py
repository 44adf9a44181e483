"""The tuned path: the compiled stages, on threads."""

from collections.abc import Callable, Collection
from typing import Any

from .._ext.batch import STAGES, Batch
from .._ext.screen import HAS_AVX2
from .._threads import run_threads
from .task import Results, Task


def run_stages(
    task: Task,
    time_limit: float,
    n_threads: int = 1,
    report: Callable[[int], object] = lambda n_finished: None,
    *,
    stages: Collection[str] = STAGES,
    use_avx2: bool = HAS_AVX2,
) -> Results:
    """Solve with the given stages only. Without any, the result is that of the local search."""
    results = Results(task)
    batch = Batch(
        task.values,
        n_labels=task.n_labels,
        n_states=task.n_states,
        height_two=task.height == 2,
        scoring=task.scoring,
        reward=task.reward,
        time_limit=time_limit,
        stages=stages,
        use_avx2=use_avx2,
        results=results,
    )

    def make_lp() -> Any:
        from .highs import WarmLp  # few batches get this far, and HiGHS is slow to import

        return WarmLp(batch.is_stopped)

    run_threads(
        lambda: batch.work(make_lp),
        min(n_threads, len(task.values)),
        stop=batch.stop,
        tick=lambda: report(batch.n_finished),
    )
    if batch.is_invalid:
        task.raise_first_fault()
    return results
