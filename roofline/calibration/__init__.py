"""Fitting of a device file to timings from real hardware."""
