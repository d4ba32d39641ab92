"""The fit of the CUDA cost model to published measurements."""
