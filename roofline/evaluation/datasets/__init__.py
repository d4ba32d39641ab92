"""Readers for annotation and prediction files, one module per format."""
