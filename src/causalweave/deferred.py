"""Libraries that are slow to import and that a plain run does not need. Each is imported on first use."""

from typing import TYPE_CHECKING

import lazy_loader

if TYPE_CHECKING:
    import networkx as nx
else:
    nx = lazy_loader.load("networkx")

__all__ = ["nx"]
