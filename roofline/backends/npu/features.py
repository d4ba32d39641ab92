"""Quantities that the cost models of the NPUs share."""

from roofline.workload.macs import GemmShape


def count_padded_macs(gemm: GemmShape, depth_alignment: int, column_alignment: int) -> int:
    """Return the MACs of `gemm` with its channel counts rounded up to the dimensions of the MAC array."""
    depth = -(-gemm.depth // depth_alignment) * depth_alignment
    columns = -(-gemm.columns // column_alignment) * column_alignment
    return gemm._replace(depth=depth, columns=columns).macs
