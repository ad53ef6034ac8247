"""What every store promises."""

import io
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from kuberl_api.errors import InputError
from kuberl_trainer.roles import inventory
from kuberl_trainer.roles.receiver import receive
from kuberl_trainer.run_folder.data import data_files
from kuberl_trainer.stores import open_location, open_store
from kuberl_trainer.system.code.data import DATA_INDEX, PIECE_BYTES, Fingerprint, Index

# More than one of S3's parts, and several of Redis's pieces.
LARGE = 6 * 2**20 + 1


def stores(full=()):
    """Every kind of store as a parameter. Those named in `full` run only in `make test-full`."""
    usual_marks = {"folder": (), "minio": pytest.mark.slow, "redis": pytest.mark.slow}
    return [
        pytest.param(name, marks=pytest.mark.full if name in full else marks) for name, marks in usual_marks.items()
    ]


@pytest.fixture(params=stores())
def open_folder(request, tmp_path, open_place):
    if request.param == "folder":
        return lambda folder: open_store(None, folder, tmp_path)
    place = request.getfixturevalue(f"{request.param}_server").fresh()
    return lambda folder: open_place(place, folder)


@pytest.fixture
def store(open_folder):
    return open_folder("default/cartpole/1")


def test_a_new_folder_is_empty(store):
    store.delete("a/b")
    assert (store.get("a/b"), store.list(), store.list("a/")) == (None, [], [])


def test_an_upload_arrives_whole_and_a_piece_that_was_cut_short_is_not_stored(store, tmp_path):
    content = random.Random(0).randbytes(PIECE_BYTES + 3)
    pieces = (content[:PIECE_BYTES], content[PIECE_BYTES:])
    sent = b"".join(b'{"size": %d}\n%b' % (len(piece), piece) for piece in pieces) + b'{"size": 9}\ncut'
    receive(store, io.BytesIO(sent), io.BytesIO(), lambda: None)
    code = {DATA_INDEX: Index(files={"a": Fingerprint.of_bytes(content)}).encode()}
    assert (data_files(store, code, scratch=tmp_path)["a"].read_bytes(), len(store.list())) == (content, 2)


def test_each_value_replaces_the_last_whatever_their_sizes(store):
    for size in (3, LARGE, 0, 2**20, 2**21, 2**20 + 1, 1):
        data = random.Random(size).randbytes(size)
        store.put("a/b", data)
        assert store.get("a/b") == data
        assert store.list() == ["a/b"]


def test_a_listing_is_sorted_and_holds_one_folder_at_any_depth(store):
    for key in ("a/z", "a/b/c", "ab/c", "a/b-c", "a.txt", "a/é"):
        store.put(key, b"")
    assert store.list("a/") == ["a/b-c", "a/b/c", "a/z", "a/é"]
    assert store.list() == ["a.txt", "a/b-c", "a/b/c", "a/z", "a/é", "ab/c"]


@pytest.mark.parametrize("open_folder", stores(full=["folder", "minio"]), indirect=True)
def test_a_listing_goes_past_a_thousand_keys(store):
    keys = [f"metrics/{number:04d}" for number in range(1005)]
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda key: store.put(key, b""), keys))
    assert store.list("metrics/") == keys


def test_a_deleted_key_is_gone_and_its_neighbour_stays(store):
    store.put("a/b/c", b"1")
    store.put("a/d", b"2")
    store.delete("a/b/c")
    assert (store.get("a/b/c"), store.list()) == (None, ["a/d"])


def test_names_are_text_and_never_patterns(open_folder):
    folders = ["run", "run1", "run*", "ru?", "r[u]n"]
    keys = ["*/x", "?/x", "[a]/x", "a b+c%20&d#/x", "a/x"]
    opened = {folder: open_folder(folder) for folder in folders}
    for folder, store in opened.items():
        for key in keys:
            store.put(key, f"{folder} {key}".encode())
    for folder, store in opened.items():
        assert store.list() == keys
        for key in keys:
            assert (store.list(key.removesuffix("x")), store.get(key)) == ([key], f"{folder} {key}".encode())


@pytest.mark.parametrize("folder", ["default/cartpole/1", "a b/c@d?e#f%41/é"])
def test_a_location_opens_again(open_folder, folder):
    store = open_folder(folder)
    store.put("a", b"1")
    for spelling in (store.location, f"{store.location}/"):
        again = open_location(spelling)
        assert (again.get("a"), again.list(), again.location) == (b"1", ["a"], store.location)


def test_a_key_moves_to_another_folder(store, open_folder):
    aside = open_folder("default/cartpole/1.old")
    store.put("a/b", b"1")
    store.move("a/b", aside)
    store.move("absent", aside)
    assert (store.list(), aside.list(), aside.get("a/b")) == ([], ["a/b"], b"1")


@pytest.mark.parametrize("open_folder", stores(full=["minio"]), indirect=True)
def test_a_reader_never_sees_a_part_of_a_write(store):
    values = [b"a" * LARGE, b"b" * (LARGE + 2**20)]
    store.put("a/b", values[0])
    with ThreadPoolExecutor(1) as threads:
        for value in [values[1], values[0]] * 3:
            writing = threads.submit(store.put, "a/b", value)
            while not writing.done():
                whole = store.get("a/b") in values
                assert whole
                assert store.list() == ["a/b"]
            writing.result()
            written = store.get("a/b") == value
            assert written


def test_a_namespaces_runs_are_listed_with_their_sizes_and_only_a_run_is_deleted(open_folder):
    def in_team(run):
        return open_folder(f"team/{run}".rstrip("/"))

    for folder in ("team/a/1", "team/a/10", "team-b/a/1"):
        open_folder(folder).put("attempts/000001-abcdef/start.json", b"{}")
    in_team("a/1").put("checkpoints/weights", bytes(LARGE))
    in_team("demos/data").put("main_data.hdf5", b"the user's own")

    assert inventory.stored_runs(in_team) == [{"run": "a/1", "bytes": LARGE + 2}, {"run": "a/10", "bytes": 2}]
    for folder in ("demos/data", "a", "../team-b/a/1"):
        with pytest.raises(InputError, match="is not a run folder"):
            inventory.delete_run(in_team, folder)
    assert [inventory.delete_run(in_team, "a/1") for _ in range(2)] == [LARGE + 2, 0]
    assert sorted(dict(in_team("").sizes())) == ["a/10/attempts/000001-abcdef/start.json", "demos/data/main_data.hdf5"]
