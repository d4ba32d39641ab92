format: 1
name: rpi5
title: Raspberry Pi 5 (8 GB)
memory_mib: 8192
cpu:
  architecture: aarch64
  cores: 4
  vector_bits: 128
  ops_per_core_clock: {fp32: 16, fp16: 32, int8: 64}
  l1_cache_kib: 64
  l2_cache_kib: 512
  l3_cache_kib: 2048
price:
  usd: 80
  date: "2023-10"
  source: the 8 GB board at launch; xcelwebworks.com/?p=1936
modes:
  - {name: 4_threads, budget_w: 12, cpu_cores: 4, clock_mhz: 2400, bandwidth_gb_s: 12}
  - {name: 1_thread, budget_w: 12, cpu_cores: 1, clock_mhz: 2400, bandwidth_gb_s: 12}
sources:
  - figures: cores, clock_mhz, l2_cache_kib, l3_cache_kib
    source: raspberrypi/documentation@07b21c3, processors/bcm2712.adoc
  - figures: bandwidth_gb_s (bytes read and written by the fastest memcpy, 6.0 GB/s; the bus allows 17)
    source: ThomasKaiser/sbc-bench@53f7951 Results.md
  - figures: ops_per_core_clock, vector_bits, l1_cache_kib
    source: from memory; not checked against a document
    verified: false
  - figures: budget_w
    source: the most that a user measured, xcelwebworks.com/?p=1936
