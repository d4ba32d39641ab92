format: 1
name: litehrnet-30
input: 1x3x256x192
paradigm: top-down
description: 'Lite-HRNet-30: few MACs, in many small layers.'
source: open-mmlab/mmpose 1.3.2 configs/body_2d_keypoint/topdown_heatmap/coco/td-hm_litehrnet-30_8xb64-210e_coco-256x192.py
licence: Apache-2.0
published:
  params_m: 1.76
  gmacs: 0.42
  source: open-mmlab/mmpose@0d9a00c1d64b docs/en/inference_speed_summary.md
  note: The published figure adds normalisation, activations and pooling, a large share of so light a network.
preset: heatmap
accuracy:
  - metric: AP
    value: 67.5
    dataset: COCO val2017
    protocol: detector boxes AP 56.4; flip test
    origin: published
    source: open-mmlab/mmpose@0d9a00c1d64b configs/body/2d_kpt_sview_rgb_img/topdown_heatmap/coco/litehrnet_coco.md
    flip_test: true
    boxes: detector
    detector_ap: 56.4
