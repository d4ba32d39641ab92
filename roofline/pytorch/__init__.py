"""PyTorch modules as models. Requires the `torch` extra, which is imported on first use."""
