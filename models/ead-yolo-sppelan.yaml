format: 1
name: ead-yolo-sppelan
input: 1x3x640x640
paradigm: one-stage
description: YOLOv8n-pose for drones, with SPPELAN-H. NMS is not in the graph.
source: the EAD-YOLO paper
licence: NOASSERTION
weights_published: false
reconstruction: From the paper's text, with SPPELAN-H's hidden width (512) fitted to its counts.
published:
  params_m: 3.78
  gmacs: 4.9
  source: the EAD-YOLO paper
  note: At 20x20, 0.48 M more weights add 0.4 GFLOPs; the paper adds 0.6.
preset: yolo
accuracy:
  - metric: mAP@50
    value: 95.26
    dataset: EAD-YOLO drone set
    protocol: 'private: 1,500 frames from 10 to 18 m'
    origin: published
    source: the EAD-YOLO paper
