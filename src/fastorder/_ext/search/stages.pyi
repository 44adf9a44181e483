STAGES: tuple[str, ...]
SEARCHES: tuple[str, ...]
