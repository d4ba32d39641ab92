format: 1
name: yolo11s-pose
input: 1x3x640x640
paradigm: one-stage
description: 'YOLO11s-pose: boxes and keypoints in one pass; NMS is not in the graph.'
source: written from Ultralytics' architecture
licence: AGPL-3.0
published:
  params_m: 9.9
  gmacs: 11.6
  source: pypi:ultralytics@8.3.100 ultralytics-8.3.100.dist-info/METADATA
preset: yolo
accuracy:
  - metric: AP
    value: 58.9
    dataset: COCO val2017
    protocol: single-scale; no flip test; over the 2,346 images that have labelled people, not all 5,000
    origin: published
    source: pypi:ultralytics@8.3.100 ultralytics-8.3.100.dist-info/METADATA
    flip_test: false
