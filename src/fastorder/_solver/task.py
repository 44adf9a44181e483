"""Earlier names, until their callers have switched."""

from .budget import read_time_limit
from .instances import Instances as Task

__all__ = ["Task", "read_time_limit"]
