"""Read an ONNX file without its weights, and infer the shape of every tensor."""
