format: 1
name: ae-hrnet-w32
input: 1x3x512x512
paradigm: bottom-up
description: HRNet-W32 with heatmaps and tags.
source: open-mmlab/mmpose 1.3.2 configs/body_2d_keypoint/associative_embedding/coco/ae_hrnet-w32_8xb24-300e_coco-512x512.py
licence: Apache-2.0
published:
  params_m: 28.54
  gmacs: 41.1
  source: open-mmlab/mmpose@0d9a00c1d64b docs/en/inference_speed_summary.md
preset: ae
accuracy:
  - metric: AP
    value: 65.4
    dataset: COCO val2017
    protocol: single-scale; flip test
    origin: published
    source: open-mmlab/mmpose@0d9a00c1d64b configs/body/2d_kpt_sview_rgb_img/associative_embedding/coco/hrnet_coco.md
    flip_test: true
