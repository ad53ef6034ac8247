"""`python -m kuberl_operator`: the operator's process."""

import asyncio
import logging
import os
import sys

import aiohttp

from kuberl_operator.api_client import Api, connect
from kuberl_operator.controller import Controller
from kuberl_operator.planning.model import Defaults
from kuberl_operator.server import serving

IMAGE_VARIABLE = "KUBERL_TRAINER_IMAGE"
PORT = 9090


async def operate(defaults: Defaults) -> None:
    # No limit on connections: a few trainers that hang must not use them all up.
    trainers = aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0), auto_decompress=False)
    async with trainers, await connect() as connection:
        controller = Controller(Api(connection), trainers, defaults)
        async with serving(controller, PORT):
            await controller.run()


def main() -> None:
    image = os.environ.get(IMAGE_VARIABLE) or sys.exit(f"Set {IMAGE_VARIABLE} to the default trainer image.")
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(name)s %(message)s")
    asyncio.run(operate(Defaults(image)))


if __name__ == "__main__":
    main()
