"""Builds the objects that an experiment is made of. Decides nothing."""
