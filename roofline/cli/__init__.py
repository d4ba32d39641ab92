"""The command-line interface: thin wrappers of the public API, and the only package that prints."""
