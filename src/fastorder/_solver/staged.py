"""The tuned path: the compiled stages, on threads."""

from collections.abc import Callable, Collection
from typing import Any

from .._ext.search.batch import Batch
from .._ext.search.screen import HAS_AVX2
from .._ext.search.stages import SEARCHES
from .._utils.threads import run_threads
from .budget import Limits
from .instances import Instances
from .results import Results

# Starting a thread takes longer than most instances, so a lone one first gets this long without.
_QUICK_SECONDS = 0.002
_QUICK_LABELS = 256


def run_stages(
    instances: Instances,
    limits: Limits,
    n_threads: int = 1,
    report: Callable[[int, int], object] = lambda n_finished, n_unproven: None,
    *,
    stages: Collection[str] = SEARCHES,
    use_avx2: bool = HAS_AVX2,
) -> Results:
    """Solve with the given stages only. Without any, the result is that of the local search."""
    results = Results(instances)

    def new_batch(limits: Limits, stages: Collection[str]) -> Batch:
        return Batch(
            instances.values,
            chosen=instances.chosen,
            n_labels=instances.n_labels,
            n_states=instances.n_states,
            height_two=instances.height == 2,
            scoring=instances.scoring,
            reward=instances.reward,
            limits=limits,
            stages=stages,
            use_avx2=use_avx2,
            results=results,
        )

    if len(instances) == 1 and instances.n_labels <= _QUICK_LABELS and limits.each > _QUICK_SECONDS:
        # HiGHS must not run on the caller's thread. A search that met no deadline is the very
        # search that a thread would make.
        quick = limits._replace(each=_QUICK_SECONDS)
        new_batch(quick, [name for name in stages if name != "highs"]).work(None)
        if results.stage[0] and results.seconds[0] < _QUICK_SECONDS:
            instances.check_objectives(results.objective)
            report(1, 0)
            return results

    batch = new_batch(limits, stages)

    def make_lp() -> Any:
        from .highs import WarmLp  # few batches get this far, and HiGHS is slow to import

        return WarmLp(batch.is_stopped)

    run_threads(
        lambda: batch.work(make_lp),
        min(n_threads, len(instances)),
        stop=batch.stop,
        tick=lambda: report(batch.n_finished, batch.n_unproven),
    )
    if batch.is_invalid:
        instances.check_objectives(results.objective)
        instances.raise_first_fault()
    return results
