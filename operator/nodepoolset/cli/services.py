"""The two commands that run until they are stopped: the operator and the fake cloud."""

import asyncio
import gc
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import typer

from nodepoolset.api.values import DNS_LABEL
from nodepoolset.backends import registry
from nodepoolset.cli.logs import configure_logging
from nodepoolset.cluster.connection import connect, require
from nodepoolset.controller.operator import Operator, Options
from nodepoolset.controller.outbound import HOST_PATTERN
from nodepoolset.controller.signals import STOP_SIGNALS

_HIGHEST_PORT = 65535
_EVERY_BACKEND = "*"


def operator_options(
    namespaces: Sequence[str],
    trusted: Sequence[str] | None,
    backends: Sequence[str],
    lease: str | None,
    listen: str | None,
    *,
    outbound_hosts: Sequence[str],
) -> Options:
    # kopf would read *, ! and commas as a pattern.
    name = "a name; repeat the flag for each"
    for each in namespaces:
        _parsed("--namespace", each, DNS_LABEL, name)
    for each in filter(None, trusted or ()):
        _parsed("--trusted-namespace", each, DNS_LABEL, name)
    for each in outbound_hosts:
        form = "HOST, HOST:PORT or *.DOMAIN, in lower case and with no scheme or path"
        _check_port("--outbound-host", _parsed("--outbound-host", each, HOST_PATTERN, form)["port"])
    # Import backends now. A cloud's client takes seconds, which would delay a Lease renewal.
    for each in backends:
        if each != _EVERY_BACKEND:
            registry.load(each, "--backend")
    if _EVERY_BACKEND in backends:
        backends = registry.installed_names()
    options = Options(namespaces=namespaces, trusted_namespaces=trusted, backends=backends)
    options = replace(options, outbound_hosts=outbound_hosts)
    if lease is not None:
        both = _parsed(
            "--lease", lease, rf"(?P<a>{DNS_LABEL})/(?P<b>{DNS_LABEL})", "NAMESPACE/NAME"
        )
        options = replace(options, lease=(both["a"], both["b"]))
    if listen is not None:
        both = _parsed("--listen", listen, r"\[?(?P<a>.*?)\]?:(?P<b>[0-9]{1,5})", "[HOST]:PORT")
        _check_port("--listen", both["b"])
        options = replace(options, listen=(both["a"], int(both["b"])))
    return options


def _check_port(flag: str, port: str | None) -> None:
    if port and int(port) > _HIGHEST_PORT:
        raise typer.BadParameter(f"a port is at most {_HIGHEST_PORT}.", param_hint=flag)


def _parsed(flag: str, text: str, pattern: str, form: str) -> re.Match[str]:
    if match := re.fullmatch(pattern, text):
        return match
    raise typer.BadParameter(f"{text!r} is not {form}.", param_hint=flag)


def reduce_gc_frequency() -> None:
    """By default the garbage collector scans the growing caches many times during a list."""
    gc.set_threshold(50_000)


def run_operator(kubeconfig: Path | None, context: str | None, options: Options) -> None:
    async def serve() -> None:
        async with connect(kubeconfig, context) as api:
            await Operator(api, options).run()

    reduce_gc_frequency()
    configure_logging()
    asyncio.run(serve())


def run_fake_cloud(
    kubeconfig: Path | None, context: str | None, *, taint_nodes: bool, heartbeat: int
) -> None:
    from nodepoolset.backends.fake.cloud import Cloud

    async def serve() -> None:
        async with connect(kubeconfig, context) as api:
            await require(api, "fakemachines")
            cloud = asyncio.create_task(
                Cloud(api, taint_nodes=taint_nodes, heartbeat=heartbeat).run()
            )
            for number in STOP_SIGNALS:
                asyncio.get_running_loop().add_signal_handler(number, cloud.cancel)
            await asyncio.wait([cloud])
            if not cloud.cancelled():
                cloud.result()

    configure_logging()
    asyncio.run(serve())
