"""Performance models: a back end maps nodes to the kernels that its runtime launches, and estimates their latency."""
