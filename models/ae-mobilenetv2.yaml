format: 1
name: ae-mobilenetv2
input: 1x3x512x512
paradigm: bottom-up
description: MobileNetV2 with a deconvolution head that gives heatmaps and tags.
source: open-mmlab/mmpose 1.3.2, its backbone and AssociativeEmbeddingHead
licence: Apache-2.0
survey:
  status: named
  name: MobileNetV2-AE
  finalist: true
published:
  params_m: 9.57
  gmacs: 8.54
  source: open-mmlab/mmpose@0d9a00c1d64b docs/en/inference_speed_summary.md
preset: ae
accuracy:
  - metric: AP
    value: 38.0
    dataset: COCO val2017
    protocol: single-scale; flip test
    origin: published
    source: open-mmlab/mmpose@0d9a00c1d64b configs/body/2d_kpt_sview_rgb_img/associative_embedding/coco/mobilenetv2_coco.md
    flip_test: true
