"""Answers for every trainer. The progress stands still until SIGUSR1, and moves from then on."""

import itertools
import signal

from aiohttp import web

from kuberl_api import pod_contract
from kuberl_api.report import LiveReport, Progress

steps = itertools.count(1, step=0)


def move(*_: object) -> None:
    global steps
    steps = itertools.count(2)


async def progress(_: web.Request) -> web.Response:
    count = next(steps)
    return web.Response(text=LiveReport(progress=Progress(steps=count), workers=4, activity=count).model_dump_json())


signal.signal(signal.SIGUSR1, move)
application = web.Application()
application.add_routes([web.get(pod_contract.PROGRESS_PATH, progress)])
web.run_app(application, port=pod_contract.METRICS_PORT, access_log=None, print=None)
