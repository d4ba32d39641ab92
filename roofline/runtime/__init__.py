"""Timing of models on the host, with onnxruntime."""
