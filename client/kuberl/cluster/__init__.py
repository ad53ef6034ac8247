"""The commands that talk to a cluster, and the reading of a run folder that only the cluster can reach."""
