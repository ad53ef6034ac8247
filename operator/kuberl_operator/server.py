"""Serves /metrics and /healthz from the work loop's own thread, so that a blocked loop fails the probe."""

import contextlib
from collections.abc import AsyncIterator

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from kuberl_operator.controller import Controller


@contextlib.asynccontextmanager
async def serving(controller: Controller, port: int) -> AsyncIterator[None]:
    async def metrics(_: web.Request) -> web.Response:
        controller.update_gauges()
        return web.Response(body=generate_latest(), headers={"Content-Type": CONTENT_TYPE_LATEST})

    async def health(_: web.Request) -> web.Response:
        trouble = controller.trouble()
        return web.Response(status=503 if trouble else 200, text=trouble or "ok")

    application = web.Application()
    application.add_routes([web.get("/metrics", metrics), web.get("/healthz", health)])
    runner = web.AppRunner(application, access_log=None)
    await runner.setup()
    try:
        await web.TCPSite(runner, port=port).start()
        yield
    finally:
        await runner.cleanup()
