format: 1
name: openpose
input: 1x3x368x368
paradigm: bottom-up
description: 'The original OpenPose: VGG-19 and six stages of heatmaps and part affinity fields.'
source: written from the architecture of Cao and others, 2017
licence: LicenseRef-non-commercial
reconstruction: Written from memory, with no export or published count to check it against.
survey:
  status: named
  name: VGG19-PAF
preset: paf
