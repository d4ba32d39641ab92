"""Device files, and the peak rates derived from a power mode and a precision."""
