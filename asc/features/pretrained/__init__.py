"""A frozen pretrained encoder as a front end."""

from asc.features.pretrained.front_end import Pretrained

__all__ = ["Pretrained"]
