format: 1
name: rk3588
title: Rockchip RK3588 (8 GB board)
note: >-
  One model runs on one of the three NPU cores: 2 of the advertised 6 TOP/s. The others can run further streams.
memory_mib: 8192
npu:
  architecture: rk3588
  cores: 1
  ops_per_core_clock: {fp16: 1024, int8: 2048}
host_cpu: {core: cortex-a76, clock_mhz: 2256}
price:
  usd: 100
  date: "2024-12"
  source: the ROCK 5B+ with 8 GB; geerlingguy/sbc-reviews issue 49
modes:
  - {name: 1_core, clock_mhz: 1000, bandwidth_gb_s: 33.8}
sources:
  - figures: clock_mhz, the memory clock of bandwidth_gb_s
    source: airockchip/rknn_model_zoo@bad6c73 scaling_frequency.sh
  - figures: the INT8 rate (3 cores of 1024 MACs)
    source: the reference manual, as quoted in jas-hacks.blogspot.com/2023
  - figures: the 64-bit memory bus
    source: radxa-docs/docs@3db5c0c, ROCK 5B
  - figures: the FP16 rate, host_cpu
    source: from memory; not checked against a document
    verified: false
