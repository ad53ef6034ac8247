import json
import shutil
from datetime import UTC, datetime, timedelta, timezone

import pytest
from click.testing import CliRunner

from kuberl.cli import main
from tests.cluster.manifests import experiment
from tests.support.api_server import ApiServer
from tests.support.command import ROOT


@pytest.fixture(scope="session")
def server():
    server = ApiServer()
    yield server
    server.close()


@pytest.fixture
def write_kubeconfig(tmp_path, server):
    def write(name="config", current="here", url=server.url, user=None, **settings):
        contexts = {"here": {"namespace": "team"}, "there": {"namespace": "other"}, "plain": {}}
        config = {
            "current-context": current,
            "clusters": [{"name": "one", "cluster": {"server": url} | settings}],
            "users": [{"name": "me", "user": user or {"token": "secret-token"}}],
            "contexts": [{"name": k, "context": {"cluster": "one", "user": "me"} | v} for k, v in contexts.items()],
        }
        (tmp_path / name).write_text(json.dumps(config))
        return tmp_path / name

    return write


@pytest.fixture
def cluster(server, tmp_path, monkeypatch, write_kubeconfig):
    """An empty one, whose context has the namespace `team`. The working folder is empty too."""
    server.reset(tmp_path / "volume")
    monkeypatch.setenv("KUBECONFIG", str(write_kubeconfig()))
    monkeypatch.setattr("kuberl.cluster.store._PAUSES", (0, 0, 0))
    monkeypatch.setattr("kuberl.cluster.watch._LONGEST_PAUSE_SECONDS", 0.01)
    monkeypatch.setattr("os.fsync", lambda _: None)
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    return server


@pytest.fixture
def researcher(cluster):
    """The user has the role kuberl-researcher."""
    cluster.forbidden = {"pods/exec", "jobs"}


@pytest.fixture
def command(cluster):
    """Runs `kuberl` in this process. Gives its output, or for wrong input its one line of error."""

    def run(*arguments, status=0, answer=None):
        done = CliRunner().invoke(main, [*map(str, arguments)], answer, catch_exceptions=False, color=True)
        assert done.exit_code == status, done.output
        assert "\x1b" not in done.output
        if status == 2:
            assert (done.stdout, len(done.stderr.splitlines())) == ("", 1), done.output
        return done.output

    return run


@pytest.fixture
def state():
    """The experiment `run`, as the operator leaves it in one phase."""

    def state(phase="Running", steps=20224, cause=None, name="run", **status):
        kind = {"Succeeded": "Complete", "Failed": "Failed", "Suspended": "Suspended"}.get(phase)
        reason, message = cause or ("StepLimit", "Reached the limit.")
        condition = {"type": kind or "Ready", "status": str(bool(kind or not cause))}
        body = experiment(name)
        body["metadata"] |= {"namespace": "team", "uid": f"uid-of-{name}"}
        body["status"] = {
            "phase": phase,
            "conditions": [condition | {"reason": reason, "message": message}],
            "image": "trainer:1",
            "dataStore": {"volume": {}},
            "runFolder": f"team/{name}/first",
            "fromANewerOperator": True,
            **({"progress": {"steps": steps, "meanReturn": steps / 128}} if steps else {}),
            **status,
        }
        body["metadata"]["creationTimestamp"] = "2024-01-01T00:00:00Z"
        return body

    return state


@pytest.fixture
def stored(cluster):
    """The run folder of `run` on the cluster's volume."""
    return shutil.copytree(ROOT / "tests/fixtures/format-1", cluster.volume / "team/run/first")


@pytest.fixture
def add_pod(cluster):
    """A log maps seconds to lines. The pod's node is `offset` hours east of UTC. `ended` is how its container did."""

    def stamped(log, offset):
        for second, text in log.items():
            moment = datetime(2024, 1, 1, 0, 0, second, tzinfo=UTC).astimezone(timezone(timedelta(hours=offset)))
            yield f"{moment:%Y-%m-%dT%H:%M:%S}.000000100{moment.isoformat()[-6:] if offset else 'Z'} {text}"

    def add(name, log=None, previous_log=None, offset=0, ended=None):
        role = name.partition("-")[0]
        labels = {"kuberl.dev/experiment-uid": "uid-of-run", "kuberl.dev/role": role}
        state = {"terminated": ended} if ended else {"running": {}}
        status = {"containerStatuses": [{"name": role, "state": state, "restartCount": int(bool(previous_log))}]}
        cluster.add("pods", {"metadata": {"name": f"run-{name}", "uid": name, "labels": labels}, "status": status})
        for logs, lines in ((cluster.logs, log), (cluster.previous_logs, previous_log)):
            if lines is not None:
                logs[f"run-{name}"] = list(stamped(lines, offset))

    return add
