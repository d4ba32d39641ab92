format: 1
name: rsn50
input: 1x3x256x192
paradigm: top-down
description: RSN-50, a residual steps network. Every unit's heatmaps are outputs, as MMPose exports it.
source: open-mmlab/mmpose 1.3.2 configs/body_2d_keypoint/topdown_heatmap/coco/td-hm_rsn50_8xb32-210e_coco-256x192.py
licence: Apache-2.0
survey:
  status: implied
published:
  params_m: 19.33
  gmacs: 4.11
  source: open-mmlab/mmpose@0d9a00c1d64b docs/en/inference_speed_summary.md
preset:
  name: megvii
  outputs:
    - output3
accuracy:
  - metric: AP
    value: 72.3
    dataset: COCO val2017
    protocol: detector boxes AP 56.4; flip test
    origin: published
    source: open-mmlab/mmpose@0d9a00c1d64b configs/body/2d_kpt_sview_rgb_img/topdown_heatmap/coco/rsn_coco.md
    flip_test: true
    boxes: detector
    detector_ap: 56.4
