"""Checkpoints and exports: resolving, reading and writing them."""
