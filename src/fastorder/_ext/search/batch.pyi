from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

class Batch:
    def __init__(
        self,
        values: NDArray[Any],
        *,
        chosen: NDArray[np.int64],
        n_labels: int,
        n_states: int,
        height_two: bool,
        scoring: str,
        reward: NDArray[np.float64] | None,
        limits: Any,
        stages: Iterable[str],
        use_avx2: bool,
        results: Any,
    ) -> None: ...
    @property
    def n_finished(self) -> int: ...
    @property
    def n_unproven(self) -> int: ...
    @property
    def is_invalid(self) -> bool: ...
    def is_stopped(self) -> bool: ...
    def stop(self) -> None: ...
    def work(
        self,
        make_lp: Callable[[], Any],
        run_apart: Callable[[Callable[[], object]], object],
        tick: Callable[[], object] | None = None,
    ) -> Any: ...
