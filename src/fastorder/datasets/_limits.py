"""The limits on size. Each is checked before the memory that it protects is allocated."""

LIMITS = {
    "bytes": 2**30,
    "lines": 20_000_000,
    "rows": 20_000_000,
    "characters in a line": 2**25,
    "columns": 2_000_000,
    "cells": 250_000_000,
    "values of a nominal feature": 1000,
}


def check_limit(unit: str, count: int) -> None:
    if count > LIMITS[unit]:
        raise ValueError(f"past the limit of {LIMITS[unit]:,} {unit}")
