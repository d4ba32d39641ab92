"""Comparison reports, as one HTML file or as Markdown with images."""
