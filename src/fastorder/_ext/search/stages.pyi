STAGES: tuple[str, ...]
