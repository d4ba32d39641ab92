format: 1
name: yolox-tiny-person
input: 1x3x416x416
paradigm: detector
description: YOLOX-tiny with one class. Box decoding and NMS are not in the graph.
source: open-mmlab/mmdetection 3.2.0 configs/yolox/yolox_tiny_8xb8-300e_coco.py
licence: Apache-2.0
