"""Damage to good input, which reaches deeper into a reader than random bytes do."""

import os

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

EXAMPLES = int(os.environ.get("KUBERL_FUZZ_EXAMPLES", 150))
_EXTREMES = [b"\0", b"\xff", b"\xff\xff\xff\x7f", b"\xff" * 8, b"\0\0\xc0\x7f", b"-1", b"9" * 30, b"1e999", b"null"]
_PIECES = st.sampled_from([*_EXTREMES, b"NaN", b"[" * 2000, b'"', b"\\ud800", b"7", b"\n"]) | st.binary(max_size=8)
# Where, how many bytes go, and what comes instead. None goes for as many as come, which keeps the lengths true.
_EDITS = st.lists(
    st.tuples(st.integers(0, 2**20), st.sampled_from([None, None, 0, 1, 2**30]), _PIECES), min_size=1, max_size=3
)


def fuzzing(test):
    many = settings(max_examples=EXAMPLES, suppress_health_check=[HealthCheck.too_slow])
    # By a thread: Hypothesis would catch the signal's failure, and replay the hang with no timer.
    return pytest.mark.timeout(120 + EXAMPLES // 5, method="thread")(many(test))


def damaged(data):
    def edit(edits):
        result = bytearray(data)
        for place, gone, piece in edits:
            place %= len(result) + 1
            result[place : place + (len(piece) if gone is None else gone)] = piece
        return bytes(result)

    return _EDITS.map(edit)
