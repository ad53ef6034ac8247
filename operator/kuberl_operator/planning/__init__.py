"""Decides what to do about an experiment. Pure: no request, no clock, no randomness."""
