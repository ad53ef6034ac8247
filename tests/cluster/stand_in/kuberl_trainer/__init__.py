"""Shadows the real trainer in the stand-in image."""
