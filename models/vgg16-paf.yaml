format: 1
name: vgg16-paf
input: 1x3x368x368
paradigm: bottom-up
description: VGG-16 with heatmaps and part affinity fields.
source: the UAV pose survey
licence: NOASSERTION
weights_published: false
reconstruction: The survey gives only the name. The input size and the head, OpenPose's, are guesses.
survey:
  status: named
  name: VGG16-PAF
preset: paf
