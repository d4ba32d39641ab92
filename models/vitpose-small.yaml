format: 1
name: vitpose-small
input: 1x3x256x192
paradigm: top-down
description: 'ViTPose-S: a vision transformer with a deconvolution head. Its position embedding fixes the input size.'
source: open-mmlab/mmpose 1.3.2 configs/body_2d_keypoint/topdown_heatmap/coco/td-hm_ViTPose-small_8xb64-210e_coco-256x192.py
licence: Apache-2.0
preset:
  name: dark
  udp: true
accuracy:
  - metric: AP
    value: 73.8
    dataset: COCO val2017
    protocol: detector boxes AP 56.4; flip test
    origin: published
    source: ViTAE-Transformer/ViTPose@c050ed29112d README.md
    flip_test: true
    boxes: detector
    detector_ap: 56.4
