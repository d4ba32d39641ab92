format: 1
name: lightweight-openpose
input: 1x3x368x368
paradigm: bottom-up
description: 'Lightweight OpenPose: a dilated MobileNetV1 and two stages.'
source: written from the architecture of Daniil-Osokin/lightweight-human-pose-estimation.pytorch
licence: Apache-2.0
reconstruction: Written from memory, and checked against the published counts but no export.
published:
  params_m: 4.099
  gmacs: 8.95
  source: openvinotoolkit/open_model_zoo human-pose-estimation-0001, scaled by area from 256x456
preset: paf
accuracy:
  - metric: AP
    value: 40.0
    dataset: COCO val2017
    protocol: single-scale; no flip test; width follows the image; AP rounded by publisher
    origin: published
    source: Daniil-Osokin/lightweight-human-pose-estimation.pytorch@d23c284b09ac README.md
    flip_test: false
