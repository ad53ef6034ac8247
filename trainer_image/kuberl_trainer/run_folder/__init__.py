"""The layout of a run folder, which is the same in every store. docs/runs.md describes it."""

EXPERIMENT = "experiment.yaml"
NETWORK = "network.txt"
RESULT = "result.json"
FILES = (EXPERIMENT, NETWORK, RESULT)
FOLDERS = ("attempts/", "checkpoints/", "code/", "errors/", "logs/", "metrics/", "tensorboard/")


class SupersededError(Exception):
    """Another trainer has taken the run over, so this one must stop."""
