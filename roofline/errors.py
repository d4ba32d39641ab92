class InputError(ValueError):
    """Invalid input or usage: the only user-facing error. Its message names the file, the node or key, and the fix."""
