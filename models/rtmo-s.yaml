format: 1
name: rtmo-s
input: 1x3x640x640
paradigm: one-stage
description: RTMO-s. NMS and the small coordinate classifier that follows it are not in the graph.
source: open-mmlab/mmpose 1.3.2 configs/body_2d_keypoint/rtmo/coco/rtmo-s_8xb32-600e_coco-640x640.py
licence: Apache-2.0
preset: rtmo
accuracy:
  - metric: AP
    value: 67.7
    dataset: COCO val2017
    protocol: single-scale; no flip test
    origin: published
    source: open-mmlab/mmpose@759b39c13fea configs/body_2d_keypoint/rtmo/coco/rtmo_coco.md
    flip_test: false
