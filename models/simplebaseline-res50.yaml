format: 1
name: simplebaseline-res50
input: 1x3x256x192
paradigm: top-down
description: ResNet-50 with a deconvolution head that gives heatmaps.
source: open-mmlab/mmpose 1.3.2 configs/body_2d_keypoint/topdown_heatmap/coco/td-hm_res50_8xb64-210e_coco-256x192.py
licence: Apache-2.0
survey:
  status: named
  name: ResNet-50-DCN
published:
  params_m: 34.0
  gmacs: 5.46
  source: open-mmlab/mmpose@0d9a00c1d64b docs/en/inference_speed_summary.md
preset: heatmap
accuracy:
  - metric: AP
    value: 71.8
    dataset: COCO val2017
    protocol: detector boxes AP 56.4; flip test
    origin: published
    source: open-mmlab/mmpose@0d9a00c1d64b configs/body/2d_kpt_sview_rgb_img/topdown_heatmap/coco/resnet_coco.md
    flip_test: true
    boxes: detector
    detector_ap: 56.4
  - metric: AP
    value: 54.6
    dataset: OCHuman test
    protocol: gt boxes; flip test; trained on COCO
    origin: published
    source: open-mmlab/mmpose@0d9a00c1d64b configs/body/2d_kpt_sview_rgb_img/topdown_heatmap/ochuman/resnet_ochuman.md
    flip_test: true
    boxes: labelled
