"""The performance model of Rockchip NPUs under RKNN."""
