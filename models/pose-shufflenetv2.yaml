format: 1
name: pose-shufflenetv2
input: 1x3x256x192
paradigm: top-down
description: ShuffleNetV2 with a deconvolution head that gives heatmaps.
source: open-mmlab/mmpose 1.3.2 configs/body_2d_keypoint/topdown_heatmap/coco/td-hm_shufflenetv2_8xb64-210e_coco-256x192.py
licence: Apache-2.0
survey:
  status: stand-in
published:
  params_m: 7.55
  gmacs: 1.37
  source: open-mmlab/mmpose@0d9a00c1d64b docs/en/inference_speed_summary.md
preset: heatmap
accuracy:
  - metric: AP
    value: 59.9
    dataset: COCO val2017
    protocol: detector boxes AP 56.4; flip test
    origin: published
    source: open-mmlab/mmpose@0d9a00c1d64b configs/body/2d_kpt_sview_rgb_img/topdown_heatmap/coco/shufflenetv2_coco.md
    flip_test: true
    boxes: detector
    detector_ap: 56.4
