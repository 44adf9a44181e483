"""The tuned path: the compiled stages, on threads."""

from collections.abc import Callable, Collection
from typing import Any

from .._ext.search.batch import Batch
from .._ext.search.screen import HAS_AVX2
from .._ext.search.stages import SEARCHES
from .._utils.threads import map_pieces
from .budget import Limits
from .instances import Instances
from .results import Results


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
    batch = Batch(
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
    n_threads = min(n_threads, len(instances))

    def tick() -> None:
        report(batch.n_finished, batch.n_unproven)

    def run_apart(run: Callable[[], object], n_threads: int = 1) -> None:
        list(map_pieces(lambda _: run(), range(n_threads), n_threads, batch.stop, tick))

    def make_lp() -> Any:
        from .highs import WarmLp  # few batches get this far, and HiGHS is slow to import

        return WarmLp(batch.is_stopped)

    if n_threads > 1:
        run_apart(lambda: batch.work(make_lp, lambda run: run()), n_threads)
    else:
        batch.work(make_lp, run_apart, tick)  # starting a thread takes longer than many a batch
        tick()
    if batch.is_invalid:
        instances.check_objectives(results.objective)
        instances.raise_first_fault()
    return results
