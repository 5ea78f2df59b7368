"""`asc embed`: the features that a model has learned."""
