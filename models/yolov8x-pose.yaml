format: 1
name: yolov8x-pose
input: 1x3x640x640
paradigm: one-stage
description: 'YOLOv8x-pose: boxes and keypoints in one pass; NMS is not in the graph.'
source: written from Ultralytics' architecture
licence: AGPL-3.0
published:
  params_m: 69.4
  gmacs: 131.6
  source: pypi:ultralytics@8.2.103 ultralytics-8.2.103.dist-info/METADATA
preset: yolo
accuracy:
  - metric: AP
    value: 69.2
    dataset: COCO val2017
    protocol: single-scale; no flip test; over the 2,346 images that have labelled people, not all 5,000
    origin: published
    source: pypi:ultralytics@8.2.103 ultralytics-8.2.103.dist-info/METADATA
    flip_test: false
