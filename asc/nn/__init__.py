"""Plain torch layers and solvers, usable in any network."""
