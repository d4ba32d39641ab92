format: 1
name: vipnas-mbv3
input: 1x3x256x192
paradigm: top-down
description: ViPNAS's searched MobileNetV3 with a deconvolution head that gives heatmaps.
source: open-mmlab/mmpose 1.3.2 configs/body_2d_keypoint/topdown_heatmap/coco/td-hm_vipnas-mbv3_8xb64-210e_coco-256x192.py
licence: Apache-2.0
survey:
  status: named
  name: VIPNAS
  finalist: true
published:
  params_m: 5.9
  gmacs: 0.76
  source: open-mmlab/mmpose@0d9a00c1d64b docs/en/inference_speed_summary.md
  note: The published figure adds normalisation, activations and pooling, a large share of so light a network.
preset: heatmap
accuracy:
  - metric: AP
    value: 70.0
    dataset: COCO val2017
    protocol: detector boxes AP 56.4; flip test
    origin: published
    source: open-mmlab/mmpose@0d9a00c1d64b configs/body/2d_kpt_sview_rgb_img/topdown_heatmap/coco/vipnas_coco.md
    flip_test: true
    boxes: detector
    detector_ap: 56.4
