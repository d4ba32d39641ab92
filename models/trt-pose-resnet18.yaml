format: 1
name: trt-pose-resnet18
input: 1x3x224x224
paradigm: bottom-up
description: "NVIDIA's trt_pose for Jetsons: ResNet-18 with gated deconvolution heads."
source: written from the architecture of NVIDIA-AI-IOT/trt_pose
licence: MIT
reconstruction: Written from memory, with no export or published count to check it against.
