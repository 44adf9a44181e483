"""The tuned path: the compiled stages, on threads."""

from collections.abc import Callable, Collection
from typing import Any

from .._ext.search.batch import Batch
from .._ext.search.screen import HAS_AVX2
from .._ext.search.stages import STAGES
from .._utils.threads import run_threads
from .instances import Instances
from .results import Results

# Starting a thread takes longer than most instances, so a lone one first gets this long without.
_QUICK_SECONDS = 0.002
_QUICK_LABELS = 256


def run_stages(
    instances: Instances,
    time_limit: float,
    n_threads: int = 1,
    report: Callable[[int], object] = lambda n_finished: None,
    *,
    stages: Collection[str] = STAGES,
    use_avx2: bool = HAS_AVX2,
) -> Results:
    """Solve with the given stages only. Without any, the result is that of the local search."""
    results = Results(instances)

    def new_batch(seconds: float, stages: Collection[str]) -> Batch:
        return Batch(
            instances.values,
            n_labels=instances.n_labels,
            n_states=instances.n_states,
            height_two=instances.height == 2,
            scoring=instances.scoring,
            reward=instances.reward,
            time_limit=seconds,
            stages=stages,
            use_avx2=use_avx2,
            results=results,
        )

    if (
        len(instances.values) == 1
        and instances.n_labels <= _QUICK_LABELS
        and time_limit > _QUICK_SECONDS
    ):
        # HiGHS must not run on the caller's thread. A search that met no deadline is the very
        # search that a thread would make.
        new_batch(_QUICK_SECONDS, [name for name in stages if name != "highs"]).work(None)
        if results.stage[0] and results.seconds[0] < _QUICK_SECONDS:
            report(1)
            return results

    batch = new_batch(time_limit, stages)

    def make_lp() -> Any:
        from .highs import WarmLp  # few batches get this far, and HiGHS is slow to import

        return WarmLp(batch.is_stopped)

    run_threads(
        lambda: batch.work(make_lp),
        min(n_threads, len(instances.values)),
        stop=batch.stop,
        tick=lambda: report(batch.n_finished),
    )
    if batch.is_invalid:
        instances.raise_first_fault()
    return results
