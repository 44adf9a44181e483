"""The names of columns: made from numbers, and quoted in messages."""

from collections.abc import Sequence


def number_names(prefix: str, count: int) -> list[str]:
    return [f"{prefix}{number}" for number in range(count)]


def quote(text: str) -> str:
    """Text from a file, short enough for a message."""
    return repr(text if len(text) <= 60 else f"{text[:57]}...")


def list_names(names: Sequence[str]) -> str:
    rest = f" and {len(names) - 5:,} more" if len(names) > 5 else ""
    return ", ".join(map(quote, names[:5])) + rest
