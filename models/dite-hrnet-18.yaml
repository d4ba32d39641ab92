format: 1
name: dite-hrnet-18
input: 1x3x256x192
paradigm: top-down
description: Lite-HRNet with kernels computed from the input, which TensorRT may need a plugin for.
source: written from the architecture of ZiyiZhang27/Dite-HRNet
licence: Apache-2.0
reconstruction: Its blocks, written from memory, in MMPose's Lite-HRNet. Not checked against an export.
survey:
  status: named
  name: DiteHrnet-18
published:
  params_m: 1.1
  gmacs: 0.2098
  source: ZiyiZhang27/Dite-HRNet@c980e9dccdca README.md
  note: 'The authors count low: 0.205 GMACs for Lite-HRNet-18, whose export has 0.242.'
preset: heatmap
accuracy:
  - metric: AP
    value: 65.9
    dataset: COCO val2017
    protocol: detector boxes AP 56.4; flip test
    origin: published
    source: ZiyiZhang27/Dite-HRNet@c980e9dccdca README.md
    flip_test: true
    boxes: detector
    detector_ap: 56.4
