"""The performance model of Hailo accelerators under HailoRT."""
