format: 1
name: rk3566
title: Rockchip RK3566 or RK3568 (4 GB board)
note: >-
  Rockchip publishes one timing for both chips. A retail board was seen at 900 MHz.
memory_mib: 4096
npu:
  architecture: rk356x
  cores: 1
  ops_per_core_clock: {fp16: 512, int8: 1024}
host_cpu: {core: cortex-a55, clock_mhz: 1800}
modes:
  - {name: 1_core, clock_mhz: 1000, bandwidth_gb_s: 8.4}
sources:
  - figures: clock_mhz, the memory clock of bandwidth_gb_s
    source: airockchip/rknn_model_zoo@bad6c73 scaling_frequency.sh
  - figures: the INT8 rate (1 TOP/s)
    source: swdee/go-rknnlite@2383fcf example/README.md
  - figures: the FP16 rate, the 32-bit memory bus, host_cpu
    source: from memory; not checked against a document
    verified: false
