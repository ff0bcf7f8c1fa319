"""Reading a recorded graph: its edges, names and formulas. Checks and views build on this."""
