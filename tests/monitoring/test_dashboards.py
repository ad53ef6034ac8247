"""Their queries meet a real Prometheus in tests/cluster/test_training.py."""

import json

import pytest

from dashboards.__main__ import FOLDER, generated_files


def test_the_charts_dashboards_are_the_generated_ones():
    in_the_chart = {path.name: path.read_text(encoding="utf-8") for path in FOLDER.iterdir()}

    assert in_the_chart == generated_files(), "run `make generate`"


@pytest.mark.parametrize("name", generated_files())
def test_panels_fill_the_grid_without_gap_or_overlap(name):
    places = [panel["gridPos"] for panel in json.loads(generated_files()[name])["panels"]]

    cells = [(at["y"] + y, at["x"] + x) for at in places for y in range(at["h"]) for x in range(at["w"])]

    assert sorted(cells) == [divmod(cell, 24) for cell in range(len(cells))]
