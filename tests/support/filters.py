"""Filters for manifests in tests."""

from kuberl import Filter


class Picky(Filter):
    def output_space(self, space):
        raise ValueError("it needs a camera")

    def __call__(self, value): ...


class Total(Filter):
    """The sum of all values since the episode began."""

    def reset(self):
        self.total = 0

    def __call__(self, value):
        self.total = self.total + value
        return self.total
