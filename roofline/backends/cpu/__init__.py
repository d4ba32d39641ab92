"""CPUs under onnxruntime."""
