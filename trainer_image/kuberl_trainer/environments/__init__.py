"""Gymnasium environments, and the translation between their spaces and arrays."""
