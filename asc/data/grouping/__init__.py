"""Which recordings must stay on one side of a split."""
