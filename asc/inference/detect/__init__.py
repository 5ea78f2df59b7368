"""`asc detect`: the events in recordings of any length."""
