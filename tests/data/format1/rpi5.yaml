format: 1
name: rpi5
title: Raspberry Pi 5 (8 GB)
note: No timing of this board is behind its projections, only its datasheet, so they may be out by a factor of two. Run 
  `roofline calibrate --local --device rpi5 --out mine.yaml` on one.
memory_mib: 8192.0
cpu:
  architecture: aarch64
  cores: 4
  vector_bits: 128
  ops_per_core_clock:
    fp32: 16.0
    int8: 64.0
  l1_cache_kib: 64.0
  l2_cache_kib: 512.0
  l3_cache_kib: 2048.0
modes:
  - name: 4_threads
    clock_mhz: 2400.0
    bandwidth_gb_s: 12.0
    cpu_cores: 4
  - name: 1_thread
    clock_mhz: 2400.0
    bandwidth_gb_s: 12.0
    cpu_cores: 1
calibrations:
  - runtime: onnxruntime
    precision: fp32
    mode: 4_threads
    costs:
      dispatch: 1.35
      cold_dispatch: 4.046
      mac_dispatch: 1.331
      call: 6.771
      fork: 4.054
      block_mac: 1.399
      point_mac: 1.399
      thin_mac: 1.399
      block_stall: 0.71
      block_load: 0.071
      thin_stall: 0.71
      thin_visit: 1.42
      block_edge: 0.71
      block_visit: 1.42
      block_row: 43.75
      depthwise_tap: 1.421
      depthwise_edge: 2.841
      depthwise_store: 4.265
      gemm_mac: 1.565
      gemm_stall: 0.7185
      gemm_pack: 4.341
      gemm_store: 2.879
      gemm_bias: 2.87
      gemm_call: 288.3
      gemv_weight: 1.42
      unfold: 0.4508
      unfold_row: 23.45
      strided_unfold: 2.989
      deconv_mac: 1.611
      deconv_weight: 1.374
      fold: 2.84
      int8_mac: 2.099
      int8_depthwise: 0.2131
      int8_element: 0.71
      run: 21.3
      slice_run: 28.4
      row: 43.75
      softmax_row: 73.03
      element: 4.26
      clip: 4.281
      hard_swish: 8.52
      sigmoid: 17.04
      silu: 20.11
      gelu: 35.5
      fused_clip: 5.763
      fused_hard_swish: 11.42
      copy: 2.84
      reorder: 11.36
      unblock: 5.68
      block_scale: 5.68
      block_pool: 2.129
      block_reduce: 2.84
      block_nearest: 5.68
      block_interpolate: 14.2
      softmax: 22.76
      softplus: 42.6
      layer_norm: 2.84
      instance_norm: 1.42
      pool: 0.8515
      max_pool: 0.5673
      double: 0.426
      reduce: 0.4259
      strided_reduce: 0.7127
      nearest: 2.13
      interpolate: 8.52
      cubic: 568.0
      sample: 28.4
      local_norm: 42.6
      transpose: 1.42
      permute: 5.68
      swap: 11.39
      rearrange: 5.68
      search: 14.2
      other: 5.68
      l2_weight: 0.02819
      l3_weight: 0.2824
      dram_weight: 0.7029
      gemm_weight: 0.4272
      l2_wait: 0.02844
      l2_depthwise: 0.0427
      cold_wait: 0.007094
      cold_byte: 0.02196
      l2_reread: 0.01423
      l3_wait: 0.1429
      dram_wait: 0.4293
      streamed_weight: 1.388
      l2_byte: 0.07238
      l3_byte: 0.4399
      dram_byte: 1.035
    low_ratio: 0.844
    high_ratio: 1.185
    measurements: 6
    source: rpi5, fitted to a table of latencies
sources:
  - figures: cores, clock_mhz, l2_cache_kib, l3_cache_kib
    source: raspberrypi/documentation@07b21c3, processors/bcm2712.adoc
  - figures: bandwidth_gb_s (bytes read and written by the fastest memcpy, 6.0 GB/s; the bus allows 17)
    source: ThomasKaiser/sbc-bench@53f7951 Results.md
  - figures: ops_per_core_clock, vector_bits, l1_cache_kib
    source: from memory; not checked against a document
    verified: false
