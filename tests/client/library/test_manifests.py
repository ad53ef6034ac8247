import functools
import json
import subprocess
import sys
import threading

import gymnasium
import numpy as np
import pandas
import pytest

import kuberl
from kuberl.folders.output_folder import local_run_id
from kuberl.library.changes import follow_earlier_version
from kuberl.library.digest import Digest
from kuberl.library.manifests import document_of
from kuberl.library.objects import Objects
from kuberl_api.manifest import load_manifest, parse_manifest
from kuberl_trainer.run_folder import EXPERIMENT
from tests.client.folders.test_user_code import write
from tests.support.command import ROOT
from tests.support.run_folders import write_run

SPEC = {"agent": {"ppo": {}}, "stop": {"steps": 1e3}}
CELL = """
import dataclasses, enum, gymnasium, numpy as np
prices, words, random = np.arange(5.0), {"a", "b", "c", "d"}, np.random.default_rng(1)
space = gymnasium.spaces.Discrete(2)

class Side(enum.Enum):
    BUY = 1

@dataclasses.dataclass
class Fees:
    share: float = 0.1

def cost(step):
    return prices[step] * Fees().share + random.random()

class Market(gymnasium.Env):
    action_space = space

    def __init__(self):
        super().__init__()
        self.unused = [Side.BUY for word in words if word in {"a", "e", "f"}]

    def step(self, action):
        return cost(action) + 1
"""


def run_cell(text, name="cell"):
    variables = {"__name__": "__main__"}
    exec(compile(text, name, "exec"), variables)
    return variables


def manifest_of(*arguments):
    return parse_manifest(document_of(*arguments, Objects()), "manifest")


def test_a_path_a_whole_manifest_and_a_bare_spec_give_the_same_run():
    path = ROOT / "examples/cartpole.yaml"
    expected = load_manifest(path, ["spec.seed=3", "spec.network.hidden=[8, 8]"])
    whole, settings = load_manifest(path).to_json(), {"spec.seed": np.int64(3), "spec.network.hidden": (8, 8.0)}
    for given in (path, str(path), whole, whole["spec"]):
        assert local_run_id(manifest_of(given, settings, None).spec) == local_run_id(expected.spec)
    assert whole == load_manifest(path).to_json()


def test_a_bare_spec_with_a_template_is_a_sweep_named_after_its_environment():
    sweep = manifest_of({"template": SPEC, "seeds": range(2)}, None, run_cell(CELL)["Market"])
    assert (sweep.kind, sweep.metadata.name) == ("RLSweep", "market")
    assert sweep.spec.template.environment.entry_point.startswith("__main__:Market_")


def test_a_class_from_a_file_keeps_its_name_so_that_the_commands_can_use_the_run():
    from gymnasium.envs.classic_control import CartPoleEnv

    environment = manifest_of(SPEC | {"environment": {"id": "Other-v0"}}, None, CartPoleEnv).spec.environment
    assert (environment.id, environment.entry_point) == (None, "gymnasium.envs.classic_control.cartpole:CartPoleEnv")


def test_an_id_that_a_cell_registered_takes_its_class_along(monkeypatch):
    from gymnasium.envs.classic_control import CartPoleEnv

    registered = gymnasium.envs.registration.EnvSpec("Mine-v0", lambda: CartPoleEnv(), max_episode_steps=7)
    monkeypatch.setitem(gymnasium.registry, "Mine-v0", registered)
    document_of(SPEC | {"environment": {"id": "Mine-v0"}}, None, None, objects := Objects())
    [pickled] = objects.pickled.values()
    assert pickled.load()().spec.max_episode_steps == 7


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"environment": gymnasium.make("CartPole-v1")}, "environment must be a class or a function"),
        ({"environment": functools.partial(dict, lock=threading.Lock())}, "environment refers to .*lock"),
        ({"set": {"spec.environment.kwargs.prices": np.zeros(2)}}, "kwargs.prices: .* is a ndarray"),
        ({"set": {"seed": 1}}, "Did you mean spec.seed"),
        ({"set": {"spec.environment.entryPoint": "__main__:Missing"}}, "defines no Missing"),
        ({"set": {"spec.environment.id": "CartPole-v1", "spec.agent.ppo.epoch": 1}}, "Did you mean epochs"),
    ],
)
def test_a_wrong_argument_is_named(arguments, message):
    with pytest.raises(kuberl.InputError, match=message):
        kuberl.train(SPEC, **arguments)


@pytest.mark.parametrize(
    ("old", "new"),
    [("+ 1\n", "+ 2\n"), ("5.0", "6.0"), ("0.1", "0.2"), ("rng(1)", "rng(2)"), ("te(2)", "te(3)"), ('"d"', '"z"')],
)
def test_a_change_to_the_code_or_to_anything_that_it_uses_changes_the_digest(old, new):
    assert Digest(run_cell(CELL.replace(old, new))["Market"]).text != Digest(run_cell(CELL)["Market"]).text


def test_comments_other_variables_and_trying_the_environment_out_leave_the_digest_alone():
    used = run_cell(f"# A comment\n{CELL}\nunused = 3\nMarket().step(space.sample())", "another cell")
    Objects().add(used["Market"], "environment")
    assert Digest(used["Market"]).text == Digest(run_cell(CELL)["Market"]).text


def test_a_data_frame_counts_by_its_contents_and_not_by_how_it_was_used():
    def prices(last):
        hours = pandas.date_range("2024", periods=2, freq="h", tz="UTC")
        return pandas.DataFrame({"price": [1.0, last], "zone": ["north", "south"]}, index=hours)

    used = prices(2.0)
    assert used.loc["2024-01-01"].describe().size and repr(used)
    assert Digest(used).text == Digest(prices(2.0)).text != Digest(prices(3.0)).text


def test_a_cached_function_from_a_cell_travels_by_its_code():
    cell = "import functools\n@functools.cache\ndef total(n): return n and n + total(n - 1)\nmake = lambda: total(3)"
    objects = Objects()
    entry_points = {objects.add(run_cell(text)["make"], "") for text in (cell, cell, cell.replace("+", "*"))}
    assert sorted(objects.pickled[entry_point].load()() for entry_point in entry_points) == [0, 6]


@pytest.mark.slow
def test_the_digest_is_the_same_in_a_new_process():
    script = f"{CELL}\nfrom kuberl.library.digest import Digest\nprint(Digest(Market).text)"
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert printed.strip() == Digest(run_cell(CELL)["Market"]).text


def test_an_edit_to_a_module_that_the_cell_uses_changes_the_digest(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    digests = set()
    for fee in (1, 2):
        (tmp_path / "market_fees.py").write_text(f"FEE = {fee}")
        digests.add(Digest(run_cell("import market_fees\nmake = lambda: market_fees.FEE")["make"]).text)
        del sys.modules["market_fees"]
    assert len(digests) == 2


@pytest.mark.parametrize(
    "cell",
    [
        "import cells.env\nmake = lambda: cells.env.Battery()",
        "from cells.env import Battery\nmake = lambda: Battery()",
        "def make():\n    from cells import env\n    return env.Battery()",
        "import gymnasium\nmake = lambda: gymnasium.make('cells.env:Battery-v0')",
    ],
)
def test_the_digest_follows_the_imports_of_the_users_modules(cell, tmp_path, monkeypatch):
    files = {"__init__": "", "env": "from . import fees\nclass Battery: ...\n", "fees": "", "plots": ""}
    write(tmp_path, {f"cells/{name}.py": text for name, text in files.items()})
    monkeypatch.syspath_prepend(tmp_path)
    try:
        make, changes = run_cell(cell)["make"], {}
        for name, text in files.items():
            before = Digest(make).text
            write(tmp_path, {f"cells/{name}.py": f"{text}EDITED = True"})
            run_cell(f"import cells.{name}")
            changes[name] = Digest(make).text != before
    finally:
        for module in ("cells", *(f"cells.{name}" for name in files)):
            sys.modules.pop(module, None)
    assert changes == {"__init__": True, "env": True, "fees": True, "plots": False}


def test_with_resume_a_changed_rule_is_a_new_baseline(tmp_path):
    def document(action):
        baseline = {"name": "rule", "entryPoint": run_cell(f"def rule(observation): return {action}")["rule"]}
        fields = {"environment": {"id": "CartPole-v1"}, "evaluation": {"baselines": [baseline]}}
        return document_of(SPEC | fields, None, None, objects)

    objects = Objects()
    write_run(tmp_path).publish(EXPERIMENT, json.dumps(document(0)).encode())
    assert follow_earlier_version(document(1), objects, tmp_path, resume=True) == document(1)


def test_a_changed_environment_continues_a_run_only_with_resume(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    objects, changed = Objects(), run_cell(CELL.replace("5.0", "6.0"))["Market"]
    old, new = (document_of(SPEC, None, market, objects) for market in (run_cell(CELL)["Market"], changed))
    entry_point = old["spec"]["environment"]["entryPoint"]
    folder = tmp_path / f"runs/market-{local_run_id(parse_manifest(old, '').spec)}"
    write_run(folder, [{"steps": 1, "time": 1}], environment=f"{{entryPoint: '{entry_point}'}}")

    assert follow_earlier_version(old, objects, folder, resume=False) == old
    assert follow_earlier_version(new, objects, None, resume=False) == new
    with pytest.raises(kuberl.InputError, match=r"Market, or data that it uses, has changed.*resume=True"):
        follow_earlier_version(new, objects, folder, resume=False)
    for out in (folder, None):
        assert follow_earlier_version(new, objects, out, resume=True) == old
    assert objects.originals[entry_point] is changed
    assert objects.pickled[entry_point].digest == Digest(changed).text
    other_seed = document_of(SPEC | {"seed": 5}, None, changed, objects)
    assert follow_earlier_version(other_seed, objects, None, resume=True) == other_seed
