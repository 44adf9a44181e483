"""What serves only to open the pickles of releases 0.1 and 0.2."""

from .pickles import upgrade_state

__all__ = ["upgrade_state"]
