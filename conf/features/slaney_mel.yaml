# The DCASE 2017 baseline's: log_mel on Slaney's scale.
defaults: [log_mel, _self_]
_target_: asc.features.mel.SlaneyMel
