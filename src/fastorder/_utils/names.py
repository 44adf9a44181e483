"""The names of columns: made from numbers, and quoted in messages."""

import re
from collections.abc import Sequence
from typing import Any

# Fewer names take little room, and no data file has more.
_PACKED = range(10_001, 5_000_001)


def number_names(prefix: str, count: int) -> list[str]:
    return [f"{prefix}{number}" for number in range(count)]


def quote(text: str) -> str:
    """Text from a file, short enough for a message."""
    return repr(text if len(text) <= 60 else f"{text[:57]}...")


def list_names(names: Sequence[str]) -> str:
    rest = f" and {len(names) - 5:,} more" if len(names) > 5 else ""
    return ", ".join(map(quote, names[:5])) + rest


def pack_names(names: list[str] | None) -> Any:
    """Many names that only count up, as those of hashed columns do, as their prefix and start."""
    if names is None or len(names) not in _PACKED:
        return names
    first = re.fullmatch("([a-z])([01])", names[0])
    if first:
        packed = {"prefix": first[1], "first": int(first[2])}
        if unpack_names(packed, len(names)) == names:
            return packed
    return names


def unpack_names(packed: Any, count: int) -> Any:
    """The `count` names that `pack_names` has packed, or anything else as it is."""
    match packed:
        case {"prefix": str(prefix), "first": 0 | 1 as first} if count in _PACKED:
            return number_names(prefix[:1], first + count)[first:]
    return packed
