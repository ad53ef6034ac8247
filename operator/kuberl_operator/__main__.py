"""`python -m kuberl_operator`: the operator's process."""

import asyncio
import logging
import os
import sys

import aiohttp

from kuberl_api.errors import InputError
from kuberl_operator.api_client import Api, connect
from kuberl_operator.controller import Controller
from kuberl_operator.server import serving
from kuberl_operator.settings import Settings, parse_settings

SETTINGS_VARIABLE = "KUBERL_SETTINGS"
PORT = 9090


async def operate(settings: Settings) -> None:
    # No limit on connections: a few trainers that hang must not use them all up.
    trainers = aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0), auto_decompress=False)
    async with trainers, await connect() as connection:
        controller = Controller(Api(connection), trainers, settings)
        async with serving(controller, PORT):
            await controller.run()


def main() -> None:
    try:
        settings = parse_settings(os.environ.get(SETTINGS_VARIABLE, "{}"))
    except InputError as error:
        sys.exit(str(error))
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(name)s %(message)s")
    asyncio.run(operate(settings))


if __name__ == "__main__":
    main()
