format: 1
name: rtmo-t
input: 1x3x416x416
paradigm: one-stage
description: RTMO-t. NMS and the small coordinate classifier that follows it are not in the graph.
source: open-mmlab/mmpose 1.3.2 configs/body_2d_keypoint/rtmo/body7/rtmo-t_8xb32-600e_body7-416x416.py
licence: Apache-2.0
preset: rtmo
accuracy:
  - metric: AP
    value: 57.4
    dataset: COCO val2017
    protocol: single-scale; no flip test; extra training data body7
    origin: published
    source: open-mmlab/mmpose@759b39c13fea configs/body_2d_keypoint/rtmo/body7/rtmo_body7.md
    flip_test: false
