"""A model on a device: counts, roofline, expected latency, memory and power."""
