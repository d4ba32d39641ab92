format: 1
name: deeppose-res101
input: 1x3x256x192
paradigm: top-down
description: 'DeepPose on ResNet-101: one linear layer regresses the coordinates.'
source: open-mmlab/mmpose 1.3.2 configs/body_2d_keypoint/topdown_regression/coco/td-reg_res101_8xb64-210e_coco-256x192.py
licence: Apache-2.0
survey:
  status: implied
published:
  params_m: 42.57
  gmacs: 7.69
  source: open-mmlab/mmpose@0d9a00c1d64b docs/en/inference_speed_summary.md
preset: regression
accuracy:
  - metric: AP
    value: 56.0
    dataset: COCO val2017
    protocol: detector boxes AP 56.4; flip test
    origin: published
    source: open-mmlab/mmpose@0d9a00c1d64b configs/body/2d_kpt_sview_rgb_img/deeppose/coco/resnet_coco.md
    flip_test: true
    boxes: detector
    detector_ap: 56.4
