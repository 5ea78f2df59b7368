"""`asc explain`: the atoms that decided a recording."""
