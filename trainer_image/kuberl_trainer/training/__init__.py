"""The trainer's process: it starts or resumes a run, hands out credit, learns, and ends the run."""
