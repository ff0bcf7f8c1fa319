"""Checks of gradients. They read graphs, and never change them."""
