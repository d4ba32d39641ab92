format: 1
name: ae-res101
input: 1x3x512x512
paradigm: bottom-up
description: ResNet-101 with a deconvolution head that gives heatmaps and tags.
source: open-mmlab/mmpose 1.3.2, its backbone and AssociativeEmbeddingHead
licence: Apache-2.0
survey:
  status: named
  name: ResNet-101-AE
published:
  params_m: 53.0
  gmacs: 48.67
  source: open-mmlab/mmpose@0d9a00c1d64b docs/en/inference_speed_summary.md
preset: ae
accuracy:
  - metric: AP
    value: 55.4
    dataset: COCO val2017
    protocol: single-scale; flip test
    origin: published
    source: open-mmlab/mmpose@0d9a00c1d64b configs/body/2d_kpt_sview_rgb_img/associative_embedding/coco/resnet_coco.md
    flip_test: true
