"""examples/weights-and-biases logs a run with the real wandb, in offline mode."""

import json
import subprocess

import pytest

from kuberl_trainer.run_folder.history import read_history
from kuberl_trainer.stores.folder import FolderStore
from tests.support.command import ROOT, kuberl
from tests.support.programs import locked_environment

# Prints the records of an offline run. wandb has no public reader for them.
READER = """
import json, sys
from google.protobuf.json_format import MessageToDict
from wandb.proto.wandb_internal_pb2 import Record

data, records, piece = open(sys.argv[1], "rb").read(), [], b""
place = 7  # The file has a header, and then LevelDB's blocks of 32 KiB.
while place + 7 <= len(data):
    if (left := 32768 - place % 32768) < 7:
        place += left
        continue
    length, kind = int.from_bytes(data[place + 4 : place + 6], "little"), data[place + 6]
    piece, place = piece + data[place + 7 : place + 7 + length], place + 7 + length
    if kind in (1, 4):  # A whole record, or the last piece of one.
        records.append(MessageToDict(Record.FromString(piece)))
        piece = b""
print(json.dumps(records))
"""


@pytest.mark.full
def test_the_hook_logs_the_settings_the_curves_and_the_final_policy(tmp_path):
    environment = locked_environment("wandb")
    [packages] = environment.glob("lib/python*/site-packages")
    variables = {"WANDB_MODE": "offline", "WANDB_ERROR_REPORTING": "false", "HOME": str(tmp_path)}
    settings = ["--set", "spec.stop.steps=4096", "--set", "spec.evaluation.every.steps=2048"]
    example = ROOT / "examples/weights-and-biases/experiment.yaml"

    done = kuberl(
        "run", example, "--out", "run", *settings, cwd=tmp_path, variables=variables | {"PYTHONPATH": str(packages)}
    )

    assert done.returncode == 0, done.stderr
    [file] = tmp_path.glob("wandb/offline-run-*/*.wandb")
    records = json.loads(subprocess.check_output([environment / "bin/python", "-c", READER, file]))

    def all_of(kind):
        return [record[kind] for record in records if kind in record]

    config = {item["key"]: json.loads(item["valueJson"]) for item in all_of("run")[0]["config"]["update"]}
    assert config["agent"]["ppo"]["discount"] == 0.99
    rows = [
        {item.get("key") or ".".join(item["nestedKey"]): json.loads(item["valueJson"]) for item in row["item"]}
        for row in all_of("history")
    ]
    assert [row["training/steps"] for row in rows if "training/loss/value" in row] == [2048, 4096]
    assert [(row["evaluation/steps"], row["evaluation/meanReturn"]) for row in rows if "evaluation/steps" in row] == [
        (row["steps"], row["meanReturn"]) for row in read_history(FolderStore(tmp_path / "run"), "evaluation")
    ]
    [artifact] = all_of("artifact")
    assert any(entry["path"].endswith("weights.safetensors") for entry in artifact["manifest"]["contents"])
    assert [ending.get("exitCode", 0) for ending in all_of("exit")] == [0]
