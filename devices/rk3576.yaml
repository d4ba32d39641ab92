format: 1
name: rk3576
title: Rockchip RK3576 (4 GB board)
note: >-
  One model runs on one of the two NPU cores: 3 of the advertised 6 TOP/s. A retail board was seen at 950 MHz.
memory_mib: 4096
npu:
  architecture: rk3576
  cores: 1
  ops_per_core_clock: {fp16: 1500, int8: 3000}
host_cpu: {core: cortex-a72, clock_mhz: 2208}
modes:
  - {name: 1_core, clock_mhz: 1000, bandwidth_gb_s: 16.9}
sources:
  - figures: clock_mhz, the memory clock of bandwidth_gb_s
    source: airockchip/rknn_model_zoo@bad6c73 scaling_frequency.sh
  - figures: the INT8 rate (6 TOP/s over 2 cores, which may count sparsity)
    source: radxa-docs/docs@3db5c0c, ROCK 4D; swdee/go-rknnlite@2383fcf example/README.md
    verified: false
  - figures: the FP16 rate, the 32-bit memory bus, host_cpu
    source: from memory; not checked against a document
    verified: false
