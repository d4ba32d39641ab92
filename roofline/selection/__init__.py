"""Choosing a model (`rank`), and how to run it (`sweep`)."""
