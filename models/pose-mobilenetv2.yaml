format: 1
name: pose-mobilenetv2
input: 1x3x256x192
paradigm: top-down
description: MobileNetV2 with a deconvolution head that gives heatmaps.
source: open-mmlab/mmpose 1.3.2 configs/body_2d_keypoint/topdown_heatmap/coco/td-hm_mobilenetv2_8xb64-210e_coco-256x192.py
licence: Apache-2.0
published:
  params_m: 9.57
  gmacs: 1.59
  source: open-mmlab/mmpose@0d9a00c1d64b docs/en/inference_speed_summary.md
preset: heatmap
accuracy:
  - metric: AP
    value: 64.6
    dataset: COCO val2017
    protocol: detector boxes AP 56.4; flip test
    origin: published
    source: open-mmlab/mmpose@0d9a00c1d64b configs/body/2d_kpt_sview_rgb_img/topdown_heatmap/coco/mobilenetv2_coco.md
    flip_test: true
    boxes: detector
    detector_ap: 56.4
