"""Finds out why a run does not learn: statistics of its experience, and checks on them and on the learner."""
