format: 1
name: yolov8n-pose
input: 1x3x640x640
paradigm: one-stage
description: 'YOLOv8n-pose: boxes and keypoints in one pass; NMS is not in the graph.'
source: written from Ultralytics' architecture
licence: AGPL-3.0
published:
  params_m: 3.3
  gmacs: 4.6
  source: pypi:ultralytics@8.2.103 ultralytics-8.2.103.dist-info/METADATA
preset: yolo
accuracy:
  - metric: AP
    value: 50.4
    dataset: COCO val2017
    protocol: single-scale; no flip test; over the 2,346 images that have labelled people, not all 5,000
    origin: published
    source: pypi:ultralytics@8.2.103 ultralytics-8.2.103.dist-info/METADATA
    flip_test: false
  - metric: mAP@50
    value: 93.35
    dataset: EAD-YOLO drone set
    protocol: 'private: 1,500 frames from 10 to 18 m'
    origin: published
    source: the EAD-YOLO paper
