"""One module for each command, which converts its results to document blocks."""
