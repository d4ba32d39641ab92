"""The charts of a report, drawn with Matplotlib and exported as self-contained SVG or as PNG."""
