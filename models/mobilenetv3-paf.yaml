format: 1
name: mobilenetv3-paf
input: 1x3x368x368
paradigm: bottom-up
description: MobileNetV3-Large with heatmaps and part affinity fields.
source: the UAV pose survey
licence: NOASSERTION
weights_published: false
reconstruction: The survey gives only the name. The input size and the head, Lightweight OpenPose's, are guesses.
survey:
  status: named
  name: MobileNetV3-PAF
  finalist: true
preset: paf
