# The best frame-level system: bottleneck networks on FBank and on the conventional features, fused.
common:
  model: cl_bn
sweeps:
  - features: fbank
  - features: conventional
    optimiser: frames_brief
