"""Parsers of trtexec output, tegrastats output and latency tables."""
