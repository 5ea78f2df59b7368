# A linear head on a frozen encoder, fitted in closed form.
defaults:
  - _self_
  - override /features@_global_.features: pretrained
_target_: asc.training.ridge.RidgeRecipe
name: pretrained
ridge: 0.1  # more gives a smoother model
steadiness: 0.5  # the penalty on scores that vary within a clip
