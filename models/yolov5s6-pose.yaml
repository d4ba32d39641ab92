format: 1
name: yolov5s6-pose
input: 1x3x640x640
paradigm: one-stage
description: YOLO-Pose on YOLOv5s6, with anchors at four strides. NMS is not in the graph.
source: written from the architecture of TexasInstruments/edgeai-yolov5
licence: GPL-3.0
reconstruction: Written from memory, and checked against the published MACs but no export.
survey:
  status: named
  name: YoloV5
published:
  gmacs: 10.2
  source: TexasInstruments/edgeai-yolov5@ae4e0e8b3999 README.md
preset: yolo
accuracy:
  - metric: AP
    value: 57.5
    dataset: COCO val2017
    protocol: single-scale; no flip test
    origin: published
    source: TexasInstruments/edgeai-yolov5@ae4e0e8b3999 README.md
    flip_test: false
