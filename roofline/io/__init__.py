"""File input and output, escaping and the onnxruntime import, which all stages share."""
