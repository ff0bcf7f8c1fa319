"""Reverse-mode autodiff. Read `value.py`, `graph.py` and `backward.py`, in that order."""
