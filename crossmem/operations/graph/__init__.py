"""What a map of the memories shows: the memories, and all that joins them."""

from crossmem.operations.graph.building import Graph, build

__all__ = ["Graph", "build"]
