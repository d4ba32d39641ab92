format: 1
name: rpi4
title: Raspberry Pi 4 (4 GB)
note: The current board, at 1.8 GHz. Early ones run at 1.5 GHz.
memory_mib: 4096
cpu:
  architecture: aarch64
  cores: 4
  vector_bits: 128
  ops_per_core_clock: {fp32: 8, int8: 16}
  l1_cache_kib: 32
  l2_cache_kib: 256
price:
  usd: 55
  date: "2021-09"
  source: the 4 GB board; gist.github.com/kvutien/f48b1c5c5d65c5829f71b1ddd7702e4f
modes:
  - {name: 4_threads, budget_w: 15, cpu_cores: 4, clock_mhz: 1800, bandwidth_gb_s: 5.6}
  - {name: 1_thread, budget_w: 15, cpu_cores: 1, clock_mhz: 1800, bandwidth_gb_s: 5.6}
sources:
  - figures: cores, l2_cache_kib (a quarter of the shared 1 MB)
    source: raspberrypi/documentation@12045f8, processors/bcm2711.adoc
  - figures: clock_mhz, bandwidth_gb_s (bytes read and written by the fastest memcpy, 2.8 GB/s)
    source: ThomasKaiser/sbc-bench@53f7951 Results.md
  - figures: ops_per_core_clock, vector_bits, l1_cache_kib
    source: from memory; not checked against a document
    verified: false
  - figures: budget_w
    source: the 3 A supply of raspberrypi/documentation@b245ee6, power-supplies.adoc
