"""A Dask scheduler and worker, each for a process of its own. Left to itself, Dask listens on every interface."""

import asyncio

from distributed import Scheduler, Worker

LOOPBACK = {"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"}


def schedule(port):
    asyncio.run(_serve(Scheduler, port=port))


def work(address):
    asyncio.run(_serve(Worker, address, nthreads=1))


async def _serve(kind, *arguments, **options):
    async with kind(*arguments, **options, **LOOPBACK) as server:
        await server.finished()
