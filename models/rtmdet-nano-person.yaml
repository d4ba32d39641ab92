format: 1
name: rtmdet-nano-person
input: 1x3x320x320
paradigm: detector
description: RTMDet-nano for people, the default detector. Box decoding and NMS are not in the graph.
source: open-mmlab/mmpose 1.3.2 demo/mmdetection_cfg/rtmdet_nano_320-8xb32_coco-person.py
licence: Apache-2.0
person_ap: 40.3
