"""Decoders from network outputs to poses, one module per model paradigm."""
