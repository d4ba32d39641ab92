"""Posture classification (standing or falling) from keypoints."""
