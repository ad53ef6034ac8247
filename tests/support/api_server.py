"""A stand-in for the API server, on loopback: it keeps objects, and its `exec` runs the real reader or receiver.

What only a real one can judge, such as rights, admission and validation, is tested in tests/cluster.
"""

import asyncio
import json
import socket
import sys
import threading
import uuid
from contextlib import suppress
from datetime import datetime

from aiohttp import web

from kuberl_api.pod_contract import RECEIVER_COMMAND
from tests.support.forked_reader import start_reader, start_receiver
from tests.support.servers import LOOPBACK, clean_environment

_PAGE_SIZE = 2


def refusal(code, message):
    return web.json_response({"kind": "Status", "message": message, "details": {"kind": "any"}}, status=code)


class ApiServer:
    def __init__(self):
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        application = web.Application(client_max_size=2**22)
        application.router.add_route("*", "/{path:.*}", self._answer)
        self._runner = web.AppRunner(application, shutdown_timeout=0.1)
        self._call(self._runner.setup())
        self.url = self.listen()

    def listen(self, tls_context=None):
        """Opens one more port, and gives its URL."""
        self._call(web.TCPSite(self._runner, LOOPBACK, 0, ssl_context=tls_context).start())
        return f"{'https' if tls_context else 'http'}://{LOOPBACK}:{self._runner.addresses[-1][1]}"

    def reset(self, volume):
        # By plural, namespace and name.
        self.objects = {}
        # (method, plural or subresource) of each request, and answers that take the place of the usual ones.
        self.requests, self.overrides = [], {}
        # For each watch that is opened, its (type, object) pairs, after which the connection breaks; or an answer.
        self.watches = []
        self.headers = []
        # By pod: the stamped lines of its container, and those of the container before its last restart.
        self.logs, self.previous_logs = {}, {}
        self.volume, self.variables = volume, {}
        # After how many bytes each exec's connection breaks.
        self.cuts = []
        self.reader_status = {"phase": "Running"}
        self.jobs_made, self.sessions_made = [], []
        # The resources on which the user has no rights, such as pods/exec, and the chart's default store.
        self.forbidden, self.default_store = set(), {"volume": {}}

    def add(self, plural, body):
        metadata = body["metadata"]
        body["metadata"] = {"namespace": "team", "uid": str(uuid.uuid4())} | metadata
        body["metadata"].setdefault("creationTimestamp", "2024-01-01T00:00:00Z")
        self.objects[plural, body["metadata"]["namespace"], metadata["name"]] = body
        return body

    def all(self, plural):
        return [body for (kind, *_), body in self.objects.items() if kind == plural]

    def close(self):
        self._call(self._runner.cleanup())
        self._loop.call_soon_threadsafe(self._loop.stop)

    def _call(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    async def _answer(self, request):
        parts = request.path.split("/")[3 if request.path.startswith("/api/") else 4 :]
        namespace, parts = (parts[1], parts[2:]) if parts[0] == "namespaces" else (None, parts)
        plural, name, subresource = [*parts, None, None][:3]
        self.requests.append(asked := (request.method, subresource or plural))
        self.headers.append(request.headers)
        if asked in self.overrides:
            return self.overrides[asked]()
        if plural == "selfsubjectaccessreviews":
            what = (await request.json())["spec"]["resourceAttributes"]
            allowed = f"{what['resource']}/{what['subresource']}".rstrip("/") not in self.forbidden
            return web.json_response({"status": {"allowed": allowed}})
        if "/".join(filter(None, [plural, subresource])) in self.forbidden:
            return refusal(403, f"you cannot use {plural}")
        if subresource == "exec":
            return await self._execute(request)
        if subresource == "portforward":
            return await self._forward(request, self.objects.get(("rlstoresessions", namespace, name)))
        if subresource == "log":
            return self._log(name, request.query)
        if "watch" in request.query:
            return await self._watch(request)
        if request.method in ("POST", "PATCH"):
            return self._write(plural, namespace, name, json.loads(await request.read()), "dryRun" in request.query)
        if name is None:
            return self._page(plural, namespace, request.query)
        if request.method == "DELETE":
            self.objects.pop(("pods", namespace, name), None)
            self._collect_garbage(self.objects.get((plural, namespace, name)))
        found = (self.objects.pop if request.method == "DELETE" else self.objects.get)((plural, namespace, name), None)
        return web.json_response(found) if found else refusal(404, f'{plural} "{name}" not found')

    def _collect_garbage(self, deleted):
        for key, body in list(self.objects.items() if deleted else ()):
            owners = [owner["uid"] for owner in body["metadata"].get("ownerReferences") or ()]
            if owners == [deleted["metadata"]["uid"]] and key in self.objects:
                self._collect_garbage(self.objects.pop(key))

    def _open_a_session(self, session):
        """As the operator would."""
        store, name = session["spec"].get("dataStore", self.default_store), session["metadata"]["name"]
        self.sessions_made.append(session)
        session["status"] = {"dataStore": store, "pod": name}
        if store == {"volume": {}}:
            session["status"] = {"reason": "NoSharedStore", "message": "Each experiment has its own claim."}
        else:
            self.add("pods", {"metadata": {"name": name}, "status": self.reader_status})

    def _log(self, pod, query):
        lines = (self.previous_logs if "previous" in query else self.logs).get(pod)
        if lines is None:
            return refusal(400, "there is no such container")
        if "sinceTime" in query:
            since = datetime.fromisoformat(query["sinceTime"])
            lines = [line for line in lines if datetime.fromisoformat(line.partition(" ")[0]) >= since]
        return web.Response(text="".join(f"{line}\n" for line in lines))

    def _write(self, plural, namespace, name, body, is_dry):
        old = self.objects.get((plural, namespace, name), {})
        body = old | body | {"metadata": old.get("metadata", {}) | body.get("metadata", {}) | {"namespace": namespace}}
        if plural == "rlstoresessions":
            self._open_a_session(body)
        if plural == "jobs" and not old:
            self.jobs_made.append(body)
            self.add("pods", {"metadata": body["metadata"], "status": self.reader_status})
        return web.json_response(body if is_dry else self.add(plural, body))

    def _page(self, plural, namespace, query):
        def has(labels, term):
            key, _, value = term.partition("=")
            return key in labels and value in ("", labels[key])

        terms = [term for term in query["labelSelector"].split(",") if term]
        items = [
            body
            for body in self.all(plural)
            if namespace in (None, body["metadata"]["namespace"])
            and all(has(body["metadata"].get("labels", {}), term) for term in terms)
        ]
        end = int(query.get("continue", 0)) + _PAGE_SIZE
        metadata = {"continue": str(end)} if end < len(items) else {}
        return web.json_response({"items": items[end - _PAGE_SIZE : end], "metadata": metadata})

    async def _watch(self, request):
        events = self.watches.pop(0) if self.watches else []
        if isinstance(events, web.Response):
            return events
        response = web.StreamResponse()
        await response.prepare(request)
        for kind, body in events:
            await response.write(json.dumps({"type": kind, "object": body}).encode() + b"\n")
        if events:
            request.transport.close()
        return response

    async def _execute(self, request):
        websocket = web.WebSocketResponse(protocols=["v5.channel.k8s.io"])
        await websocket.prepare(request)
        command = request.query.getall("command")
        if tuple(command) == RECEIVER_COMMAND:
            return await self._connect(request, websocket, b"\x01", start_receiver, self.volume)
        arguments = (*command[-2:], self.volume, clean_environment() | self.variables)
        return await self._connect(request, websocket, b"\x01", start_reader, *arguments)

    async def _forward(self, request, session):
        """To a session's pod, or else to a trainer's. A claim is the folder of its name in `volume`, if that exists."""
        websocket = web.WebSocketResponse(protocols=["v4.channel.k8s.io"])
        await websocket.prepare(request)
        for stream in (b"\x00", b"\x01"):
            await websocket.send_bytes(stream + int(request.query["ports"]).to_bytes(2, "little"))
        if session is None:
            return await self._connect(request, websocket, b"\x00", start_receiver, self.volume)
        folder, store = (await websocket.receive_bytes())[1:].decode().strip(), session["status"]["dataStore"]
        claim = self.volume / store.get("volume", {}).get("claimName", "")
        mount, manages = claim if claim.exists() else self.volume, session["spec"]["access"] == "ManageRuns"
        arguments = (json.dumps(store), folder, mount, clean_environment() | self.variables, manages)
        return await self._connect(request, websocket, b"\x00", start_reader, *arguments)

    async def _connect(self, request, websocket, stream, start, *arguments):
        ours, theirs = socket.socketpair()
        with theirs:
            process = start(theirs, *arguments)
        stdout, stdin = await asyncio.open_connection(sock=ours)

        async def pass_on(left):
            with suppress(ConnectionError):
                while left and (piece := await stdout.read(min(left, 32768))):
                    await websocket.send_bytes(stream + piece)
                    left -= len(piece)
            if request.transport:
                request.transport.close()

        passing = asyncio.create_task(pass_on(self.cuts.pop(0) if self.cuts else sys.maxsize))
        try:
            async for message in websocket:
                stdin.write(message.data[1:])
        finally:
            passing.cancel()
            process.kill()
            process.join()
            stdin.close()
        return websocket
