"""The memory of off-policy agents."""
