"""Sweeps for the command: running one here, and its folder."""
