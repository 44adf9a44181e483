"""How much memory there is, and how much of it objects take."""

import math
import os
import pickle
import sys
from contextlib import suppress
from pathlib import Path

# A container's limit, in the two versions of Linux's control groups.
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def find_memory_limit() -> float:
    """The most bytes that this process can hold without swapping. On Windows, infinity."""
    if sys.platform == "win32":
        return math.inf
    import resource

    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    address_space, _ = resource.getrlimit(resource.RLIMIT_AS)
    if address_space != resource.RLIM_INFINITY:
        limits.append(address_space)
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # there is no such file, or it says "max"
            limits.append(int(Path(path).read_text()))
    return min(limits)


def measure_bytes(thing: object, beside: object) -> int:
    """The bytes of `thing`, as far as it can be pickled, without what it shares with `beside`."""
    counter = _Counter()
    pickler = pickle.Pickler(counter, protocol=5, buffer_callback=counter.write)
    # A pickler writes each object only once. A user's estimator may fail to pickle in any way.
    for part in (beside, thing):
        counter.n_bytes = 0
        with suppress(Exception):
            pickler.dump(part)
    return counter.n_bytes


class _Counter:
    """A file that keeps only its length."""

    n_bytes = 0

    def write(self, data: bytes | pickle.PickleBuffer) -> None:
        self.n_bytes += memoryview(data).nbytes
