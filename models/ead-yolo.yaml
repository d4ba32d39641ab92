format: 1
name: ead-yolo
input: 1x3x640x640
paradigm: one-stage
description: YOLOv8n-pose for drones, with SPPELAN-H, ALSS, DySample. NMS is not in the graph.
source: the EAD-YOLO paper
licence: NOASSERTION
weights_published: false
reconstruction: From the paper's text, with SPPELAN-H's hidden width (512) and ALSS's bottleneck (1x1 in, 3x3 out, ratio 0.5) fitted to its counts.
published:
  params_m: 3.59
  gmacs: 4.65
  source: the EAD-YOLO paper
  note: DySample adds weights and MACs, where the paper's figures fall.
preset: yolo
accuracy:
  - metric: mAP@50
    value: 96.37
    dataset: EAD-YOLO drone set
    protocol: 'private: 1,500 frames from 10 to 18 m'
    origin: published
    source: the EAD-YOLO paper
