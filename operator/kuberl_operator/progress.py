"""Asks running trainers how far they are."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import dataclass

import aiohttp
from pydantic import ValidationError

from kuberl_api.pod_contract import METRICS_PORT, PROGRESS_PATH
from kuberl_api.report import LiveReport
from kuberl_operator import pod_state
from kuberl_operator.objects import Key, Object

# Also the bound on how often progress is written to an experiment's status.
INTERVAL_SECONDS = 5.0
TIMEOUT_SECONDS = 3.0
MAX_REPORT_BYTES = 64 * 1024

logger = logging.getLogger(__name__)


@dataclass
class _Poll:
    pod_uid: str
    task: "asyncio.Task[None]"
    report: LiveReport | None = None


class ProgressPoller:
    """Each trainer has a task of its own, so that a slow one delays neither another nor a reconcile."""

    def __init__(self, session: aiohttp.ClientSession, on_change: Callable[[Key], None]) -> None:
        self._session = session
        self._on_change = on_change
        self._polls: dict[Key, _Poll] = {}

    def follow(self, key: Key, trainer: Object | None) -> LiveReport | None:
        """Polls this pod from now on, or none, and gives its latest report."""
        if trainer and not (pod_state.is_ready(trainer) and trainer["status"].get("podIP")):
            trainer = None
        poll = self._polls.get(key)
        if poll and trainer and poll.pod_uid == trainer["metadata"]["uid"]:
            return poll.report
        if poll:
            self._polls.pop(key).task.cancel()
        if trainer:
            address = trainer["status"]["podIP"]
            url = f"http://{f'[{address}]' if ':' in address else address}:{METRICS_PORT}{PROGRESS_PATH}"
            self._polls[key] = _Poll(trainer["metadata"]["uid"], asyncio.create_task(self._poll(key, url)))
        return None

    async def _poll(self, key: Key, url: str) -> None:
        poll = self._polls[key]
        while True:
            report = await fetch_report(self._session, url)
            if report and report != poll.report:
                poll.report = report
                self._on_change(key)
            await asyncio.sleep(INTERVAL_SECONDS)


async def fetch_report(session: aiohttp.ClientSession, url: str) -> LiveReport | None:
    """The pod runs users' code, so its answer is bounded in time and size, and cannot redirect us."""
    try:
        async with asyncio.timeout(TIMEOUT_SECONDS), session.get(url, allow_redirects=False) as response:
            body = b""
            async for piece in response.content.iter_any():
                body += piece
                if len(body) > MAX_REPORT_BYTES:
                    raise aiohttp.ClientPayloadError("the report is too long")
            return LiveReport.model_validate_json(body)
    except (aiohttp.ClientError, TimeoutError, ValidationError) as error:
        logger.debug("No progress from %s: %r", url, error)
        return None
