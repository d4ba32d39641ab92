"""Count the MACs, other operations, weights and memory traffic of a graph. Counts never depend on a device."""
