"""The lessons that `tinygrad-edu demo` runs: one short script each.

A script's docstring starts with the line that the list shows. Its `main(argv)` takes the options
that follow its name, and may return an exit status. `learning_rate.py` runs as `learning-rate`.
Modules whose names start with an underscore are not lessons.
"""
