# Cross-validates the most accurate recipe, then fits it on everything.
common: ""
sweeps: [model=best]
report: ["fuse=[]"]
refit: true
