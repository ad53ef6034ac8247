"""Measures frozen weights, apart from training."""
