"""A model file, its onnxruntime session, and the decision on a signal's name."""
