"""The networks, one module a family. Each lists its models in `RECIPES`."""
