# Cross-validates the most accurate recipe, then fits it on everything.
sweeps:
  - model: best
fuse: []
refit: true
