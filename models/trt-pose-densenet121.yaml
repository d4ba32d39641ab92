format: 1
name: trt-pose-densenet121
input: 1x3x256x256
paradigm: bottom-up
description: "NVIDIA's trt_pose for Jetsons: DenseNet-121 with gated deconvolution heads."
source: written from the architecture of NVIDIA-AI-IOT/trt_pose
licence: MIT
reconstruction: Written from memory, with no export or published count to check it against.
