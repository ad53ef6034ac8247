import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from kuberl.report.curves import Curve, band
from kuberl.report.groups import differing, group_runs
from kuberl.report.reading import read_runs
from tests.support.run_folders import write_run


def curve(steps, values):
    return Curve(np.array(steps, float), np.array(steps) / 10, np.array(values, float))


@given(st.lists(st.floats(-1e9, 1e9), min_size=1, max_size=300), st.integers(2, 40))
def test_thinning_keeps_the_ends_and_the_extremes(values, points):
    thin = curve(range(len(values)), values).thinned(points)
    assert len(thin.values) <= points + 2
    assert (thin.values.min(), thin.values.max()) == (min(values), max(values))
    assert (thin.steps[0], thin.steps[-1]) == (0, len(values) - 1)
    assert thin.values.tolist() == [values[int(step)] for step in thin.steps]


def test_a_band_interpolates_between_rows_and_carries_no_run_past_its_end():
    both = band([curve([0, 20], [0, 4]), curve([10, 20, 30], [10, 20, 30])], "seconds", 100)
    assert {name: values.tolist() for name, values in vars(both).items()} == {
        "x": [0, 1, 2, 3],
        "mean": [0, 6, 12, 30],
        "low": [0, 2, 4, 30],
        "high": [0, 10, 20, 30],
        "count": [1, 2, 2, 1],
    }


def test_runs_that_differ_only_in_seed_name_or_place_are_a_group_and_labels_tell_groups_apart(tmp_path):
    write_run(tmp_path / "a", name="test-seed-1", seed=1)
    write_run(tmp_path / "b", name="test-seed-2", seed=2, runId="x", dataStore="{volume: {}}", suspend="true")
    write_run(tmp_path / "c", agent="{ppo: {learningRate: 1e-5}}")
    write_run(tmp_path / "d", name="deep", agent="{dqn: {}}")
    write_run(tmp_path / "e", name="deep", agent="{sac: {}}")
    for version in "12":
        write_run(tmp_path / version, name="own").put("code/mine.py", version.encode())

    groups = group_runs(read_runs([str(tmp_path)])[0])

    assert [(group.label, group.size) for group in groups if not group.label.startswith("own · code.digest")] == [
        ("deep · dqn", "1 seed"),
        ("deep · sac", "1 seed"),
        ("test · learningRate 1e-05", "1 seed"),
        ("test · learningRate 0.0003", "2 seeds"),
    ]
    assert differing([group.settings for group in groups[2:]]) == ["agent.learningRate", "code.digest"]
    assert len({group.label for group in groups}) == len({group.colour for group in groups}) == 6
