"""Keypoint accuracy evaluation on annotated images."""
