"""Everything that runs in trainer and worker pods, and in their local counterparts."""
