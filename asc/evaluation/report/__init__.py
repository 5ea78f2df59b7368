"""`asc evaluate`: from runs to tables, intervals and a page."""
