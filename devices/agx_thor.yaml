format: 1
name: agx_thor
title: Jetson AGX Thor
note: Its power modes are not established. The one mode has the unverified top clock; deviceQuery reports 1049 MHz.
memory_mib: 125772
gpu:
  architecture: blackwell
  sms: 20
  l2_cache_kib: 32768
  integrated: true
  cuda_ops_per_sm_clock: {fp32: 256, fp16: 256, int8: 512}
  tensor_ops_per_sm_clock: {fp32: 4096, fp16: 8192, int8: 16384}
  tensorrt_version: "10.16"
host_cpu: {core: neoverse-v3, clock_mhz: 2600}
modes:
  - {name: stock, clock_mhz: 1575, bandwidth_gb_s: 273}
sources:
  - figures: memory_mib, sms, l2_cache_kib, bandwidth_gb_s (256 bits at 4266 MHz), tensorrt_version
    source: public deviceQuery logs, such as NVIDIA/cutlass issue 2784
  - figures: clock_mhz, CUDA and tensor rates
    source: from memory; not checked against a document
    verified: false
  - figures: host_cpu
    source: from memory; not checked against a document
    verified: false
