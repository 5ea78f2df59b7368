"""The bottleneck paper's five-class corpus."""

from asc.data.mixtures.corpus import mixtures

__all__ = ["mixtures"]  # data=mixtures names it here
