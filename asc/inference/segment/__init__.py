"""`asc segment`: the timeline of a recording."""
