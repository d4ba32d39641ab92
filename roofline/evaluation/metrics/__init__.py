"""Metrics that compare predicted poses with annotations."""
