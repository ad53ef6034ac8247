"""A battery that trades on the electricity market."""
