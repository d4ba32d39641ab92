format: 1
name: litehrnet-18
input: 1x3x256x192
paradigm: top-down
description: 'Lite-HRNet-18: few MACs, in many small layers.'
source: open-mmlab/mmpose 1.3.2 configs/body_2d_keypoint/topdown_heatmap/coco/td-hm_litehrnet-18_8xb64-210e_coco-256x192.py
licence: Apache-2.0
survey:
  status: named
  name: HRNet-L
  finalist: true
preset: heatmap
accuracy:
  - metric: AP
    value: 64.3
    dataset: COCO val2017
    protocol: detector boxes AP 56.4; flip test
    origin: published
    source: open-mmlab/mmpose@0d9a00c1d64b configs/body/2d_kpt_sview_rgb_img/topdown_heatmap/coco/litehrnet_coco.md
    flip_test: true
    boxes: detector
    detector_ap: 56.4
