format: 1
name: ae-mobilenetv1
input: 1x3x512x512
paradigm: bottom-up
description: MobileNetV1 with a deconvolution head that gives heatmaps and tags.
source: the UAV pose survey
licence: NOASSERTION
weights_published: false
reconstruction: The survey gives only the name. The input size and the head, ae-mobilenetv2's, are guesses.
survey:
  status: named
  name: MobileNetV1-AE
preset: ae
