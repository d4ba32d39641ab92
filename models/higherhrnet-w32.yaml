format: 1
name: higherhrnet-w32
input: 1x3x512x512
paradigm: bottom-up
description: "HigherHRNet: HRNet-W32 with a second set of heatmaps at half the input's size."
source: open-mmlab/mmpose 1.3.2 for the backbone
licence: Apache-2.0
reconstruction: The head is written from memory, and checked against the published counts.
survey:
  status: named
  name: HigherNet-50
published:
  params_m: 28.65
  gmacs: 46.58
  source: open-mmlab/mmpose@0d9a00c1d64b docs/en/inference_speed_summary.md
preset: ae
accuracy:
  - metric: AP
    value: 67.7
    dataset: COCO val2017
    protocol: single-scale; flip test
    origin: published
    source: open-mmlab/mmpose@0d9a00c1d64b configs/body/2d_kpt_sview_rgb_img/associative_embedding/coco/higherhrnet_coco.md
    flip_test: true
