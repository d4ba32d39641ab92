format: 1
name: hailo_8l
title: Hailo-8L on a Raspberry Pi 5 (8 GB)
note: >-
  The price, memory and watts are those of the whole system. GB/s is the PCIe link. rpi5_host assumes Gen 3;
  zoo_host is the desktop on which Hailo times its model zoo.
memory_mib: 8192
npu:
  architecture: hailo8
  cores: 4
  ops_per_core_clock: {int8: 8125}
host_cpu: {core: cortex-a76, clock_mhz: 2400}
price:
  usd: 150
  date: "2024-06"
  source: >-
    the 8 GB Pi 5 at launch (80, xcelwebworks.com/?p=1936) plus
    the AI Kit (70, geerlingguy/raspberry-pi-pcie-devices issue 650)
modes:
  - {name: rpi5_host, budget_w: 13.5, clock_mhz: 400, bandwidth_gb_s: 0.985}
  - {name: zoo_host, clock_mhz: 400, bandwidth_gb_s: 3.94, stock: false, host_cpu: {core: x86, clock_mhz: 4100}}
sources:
  - figures: the peak of 13 TOP/s, host_cpu, the Pi's single PCIe lane
    source: raspberrypi/documentation@b245ee6, the AI HAT+ page, bcm2712.adoc and pcie.adoc
  - figures: zoo_host (an i5-9400 with four PCIe Gen 3 lanes)
    source: hailo-ai/hailo_model_zoo v2.19, docs/public_models
  - figures: cores (clusters)
    source: a compiler log in hailo-ai/Hailo-Application-Code-Examples issue 280
    verified: false
  - figures: clock_mhz, ops_per_core_clock, the i5's clock
    source: nominal values; the first two multiply to the published peak
    verified: false
  - figures: budget_w (a sum of published draws, not an enforced limit)
    source: >-
      up to 12 W for the Pi 5, xcelwebworks.com/?p=1936, plus
      a typical 1.5 W, liyouchen0219/hailo-train README
    verified: false
