import shutil

from kuberl_trainer.run_folder.attempts import Attempt
from kuberl_trainer.run_folder.checkpoint_copy import files_of_copy
from kuberl_trainer.run_folder.checkpoints import list_checkpoints
from kuberl_trainer.run_folder.code import read_code, write_code
from kuberl_trainer.stores.folder import FolderStore
from tests.support.command import ROOT
from tests.support.run_folders import write_run

ENV = b"""
from . import physics
PRICES, ICONS, SAVED = HERE / "my prices.csv", glob("icons/*.png"), scratch.glob("*.json")
def level(number, folder):
    return open(f"maps/{number}.txt"), open(f"{folder}/{number}"), open("/etc/shop/secret.yaml")
"""
NEEDED = ["shop/__init__.py", "shop/physics.py", "shop/my prices.csv", "icons/a.png", "maps/1.txt", "fees.csv"]
NEEDED += ["wheels/a.whl", "shop/fast.so", ".kuberl-data.json"]
PRIVATE = ["secret.yaml", "credentials.json", "shop/notes.txt", "deploy.py", "login.txt"]


def test_a_copy_holds_only_the_files_that_the_run_refers_to(tmp_path):
    store = FolderStore(shutil.copytree(ROOT / "tests/fixtures/format-1", tmp_path / "run"))
    environment = "{entryPoint: 'shop.env:Shop', kwargs: {fees: ./fees.csv, credentials: login.txt}}"
    write_run(tmp_path / "run", environment=environment, env="[{name: LOGIN_FILE, value: credentials.json}]")
    needed = dict.fromkeys(NEEDED, b"{}") | {"shop/env.py": ENV}
    write_code(Attempt(store, None), needed | dict.fromkeys(PRIVATE, b"hunter2"), None)

    copy = FolderStore(tmp_path / "copy")
    for key, data in files_of_copy(store, list_checkpoints(store)[-1].name):
        assert b"hunter2" not in data, key
        copy.put(key, data)
    assert read_code(copy) == needed
