"""NVIDIA GPUs under TensorRT, onnxruntime and PyTorch."""
