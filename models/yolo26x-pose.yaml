format: 1
name: yolo26x-pose
input: 1x3x640x640
paradigm: one-stage
description: 'YOLO26x-pose: boxes and keypoints in one pass; it needs no NMS.'
source: written from Ultralytics' architecture
licence: AGPL-3.0
published:
  params_m: 57.6
  gmacs: 101.15
  source: pypi:ultralytics@8.4.190 ultralytics-8.4.190.dist-info/METADATA
preset: yolo
accuracy:
  - metric: AP
    value: 71.6
    dataset: COCO val2017
    protocol: single-scale; no flip test; NMS-free head; over the 2,346 images that have labelled people, not all 5,000
    origin: published
    source: pypi:ultralytics@8.4.190 ultralytics-8.4.190.dist-info/METADATA
    flip_test: false
