"""A worker gets the code and the data once."""

import random
from contextlib import closing

import pytest

from kuberl_trainer.system.code.data import PIECE_BYTES, Index, assemble, fingerprint_of, read_piece
from kuberl_trainer.transport.client import Connection, DisconnectedError
from kuberl_trainer.transport.credential import Credential
from kuberl_trainer.transport.messages import Hello, Welcome
from kuberl_trainer.transport.server import Server


def server_of(read=lambda digest: [b"secret"]):
    return closing(Server("127.0.0.1:0", Credential("right"), lambda hello: Welcome(spec={}, code=b"zip"), read))


@pytest.mark.parametrize(("has_code", "sent"), [(False, b"zip"), (True, None)])
def test_a_worker_that_reconnects_is_not_sent_the_code_again(has_code, sent):
    with server_of() as server, Connection(f"127.0.0.1:{server.port}", Credential("right"), has_code) as connection:
        connection.send(Hello(index=0, name="a"))
        assert connection.receive()[0].code == sent


def test_no_piece_is_served_without_the_credential():
    with (
        server_of() as server,
        Connection(f"127.0.0.1:{server.port}", Credential("wrong")) as connection,
        pytest.raises(DisconnectedError, match="credential"),
    ):
        connection.fetch_piece("any")


def test_a_broken_transfer_goes_on_where_it_stopped(tmp_path):
    (original := tmp_path / "prices").write_bytes(random.Random(0).randbytes(PIECE_BYTES + 7))
    index, asked = Index(files={"data/prices": fingerprint_of(original)}), []

    def read(digest):
        asked.append(offset := index.places()[digest][1])
        if len(asked) == 2:
            raise OSError
        return read_piece(original, offset)

    with server_of(read) as server, Connection(f"127.0.0.1:{server.port}", Credential("right")) as connection:
        with pytest.raises(DisconnectedError):
            assemble(index, connection.fetch_piece, tmp_path)
        for _ in range(2):
            files = assemble(index, connection.fetch_piece, tmp_path)
    assert files["data/prices"].read_bytes() == original.read_bytes()
    assert asked == [0, PIECE_BYTES, PIECE_BYTES]
