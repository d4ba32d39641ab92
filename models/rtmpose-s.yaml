format: 1
name: rtmpose-s
input: 1x3x256x192
paradigm: top-down
description: 'RTMPose-s: CSPNeXt with a SimCC head, which fixes the input size.'
source: open-mmlab/mmpose 1.3.2 configs/body_2d_keypoint/rtmpose/coco/rtmpose-s_8xb256-420e_coco-256x192.py
licence: Apache-2.0
published:
  params_m: 5.47
  gmacs: 0.68
  source: open-mmlab/mmpose@759b39c13fea projects/rtmpose/README.md
preset: simcc
accuracy:
  - metric: AP
    value: 71.6
    dataset: COCO val2017
    protocol: detector boxes AP 56.4; flip test
    origin: published
    source: open-mmlab/mmpose@759b39c13fea configs/body_2d_keypoint/rtmpose/coco/rtmpose_coco.md
    flip_test: true
    boxes: detector
    detector_ap: 56.4
