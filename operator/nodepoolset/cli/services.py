"""The two commands that run until they are stopped: the operator and the fake cloud."""

import asyncio
import re
import signal
from collections.abc import Sequence
from pathlib import Path

from nodepoolset.api.values import DNS_LABEL
from nodepoolset.cli.logs import configure_logging
from nodepoolset.cluster.connection import connect, require
from nodepoolset.errors import UserError


def run_operator(kubeconfig: Path | None, context: str | None, namespaces: Sequence[str]) -> None:
    from nodepoolset.controller.operator import Operator

    for namespace in namespaces:
        # kopf would read *, ! and commas as a pattern.
        if not re.fullmatch(DNS_LABEL, namespace):
            raise UserError(f"--namespace: {namespace!r} is not a name; repeat the flag for each.")

    async def serve() -> None:
        async with connect(kubeconfig, context) as api:
            await Operator(api, namespaces).run()

    configure_logging()
    asyncio.run(serve())


def run_fake_cloud(kubeconfig: Path | None, context: str | None) -> None:
    from nodepoolset.backends.fake.cloud import Cloud

    async def serve() -> None:
        async with connect(kubeconfig, context) as api:
            await require(api, "fakemachines")
            cloud = asyncio.create_task(Cloud(api).run())
            for number in (signal.SIGTERM, signal.SIGINT):
                asyncio.get_running_loop().add_signal_handler(number, cloud.cancel)
            await asyncio.wait([cloud])
            if not cloud.cancelled():
                cloud.result()

    configure_logging()
    asyncio.run(serve())
