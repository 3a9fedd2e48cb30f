"""The commands. Each imports what it needs when it runs, so that --help starts at once."""

import os
import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from nodepoolset.cli import plugin
from nodepoolset.cli.options import Kubeconfig, KubeContext
from nodepoolset.cli.target import Target, outer_namespaces
from nodepoolset.controller.signals import exit_on_signals
from nodepoolset.errors import UserError, needing_extra

app = typer.Typer(
    help="Rolls Kubernetes node pools with parallel speed and sequential safety.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

app.add_typer(plugin.app)


@app.callback()
def _before(
    namespace: Annotated[
        list[str] | None, typer.Option("--namespace", "-n", help="The same as after the command.")
    ] = None,
    kubeconfig: Kubeconfig = None,
    context: KubeContext = None,
) -> None:
    """Accepts kubectl's flags before the command too."""


@app.command(rich_help_panel="Running it")
def demo() -> None:
    """Watch three pools roll, block and recover, on a temporary control plane."""
    with needing_extra("sandbox"):
        from nodepoolset.cli.demo import run_demo

    run_demo()


@app.command(rich_help_panel="Running it")
def sandbox(
    directory: Annotated[
        Path, typer.Option("--dir", file_okay=False, help="Holds its kubeconfig, data and logs.")
    ],
    operator: Annotated[bool, typer.Option(help="Whether to run the operator too.")] = True,
) -> None:
    """Run a local control plane, the fake cloud and the operator, until Ctrl-C."""
    with needing_extra("sandbox"):
        from nodepoolset.cli.sandbox import run_sandbox

    run_sandbox(directory, operator=operator)


@app.command(rich_help_panel="Running it")
def run(
    call: typer.Context,
    namespace: Annotated[
        list[str] | None,
        typer.Option("--namespace", "-n", help="Serve only this namespace. May be repeated."),
    ] = None,
    trusted_namespace: Annotated[
        list[str] | None,
        typer.Option(
            help="Let only this namespace's sets use the operator's own cluster and cloud "
            'identity. May be repeated; "" means none. The default is all.'
        ),
    ] = None,
    backend: Annotated[
        list[str] | None,
        typer.Option(
            help="Serve only this backend, loaded at the start. May be repeated. By default all "
            "but nodes are served, and with '*' all."
        ),
    ] = None,
    outbound_host: Annotated[
        list[str] | None,
        typer.Option(
            metavar="HOST[:PORT]",
            help="Let checks call this host, or *.DOMAIN. May be repeated. The default is none.",
        ),
    ] = None,
    lease: Annotated[
        str | None,
        typer.Option(metavar="NAMESPACE/NAME", help="Act only while holding this Lease."),
    ] = None,
    listen: Annotated[
        str | None,
        typer.Option(metavar="[HOST]:PORT", help="Serve /metrics, /healthz and /readyz."),
    ] = None,
    kubeconfig: Kubeconfig = None,
    context: KubeContext = None,
) -> None:
    """Run the operator."""
    exit_on_signals()
    from nodepoolset.cli.services import operator_options, run_operator

    target = Target.of(call, kubeconfig, context, None)
    served = list(dict.fromkeys([*outer_namespaces(call), *(namespace or ())]))
    options = operator_options(
        served, trusted_namespace, backend or [], lease, listen, outbound_hosts=outbound_host or []
    )
    run_operator(target.kubeconfig, target.context, options)


@app.command(rich_help_panel="Running it")
def fake_cloud(
    call: typer.Context,
    taint_nodes: Annotated[
        bool, typer.Option(help="Taint the fake nodes, to keep real workloads off them.")
    ] = False,
    heartbeat: Annotated[
        int, typer.Option(min=1, metavar="SECONDS", help="How often its nodes renew their Leases.")
    ] = 10,
    kubeconfig: Kubeconfig = None,
    context: KubeContext = None,
) -> None:
    """Run the fake cloud, which boots FakeMachines into Nodes and simulates their kubelets."""
    exit_on_signals()
    from nodepoolset.cli.services import run_fake_cloud

    target = Target.of(call, kubeconfig, context, None)
    run_fake_cloud(target.kubeconfig, target.context, taint_nodes=taint_nodes, heartbeat=heartbeat)


@app.command(rich_help_panel="Running it")
def crds(
    directory: Annotated[
        Path | None,
        typer.Option("--dir", file_okay=False, help="Write one file per CRD instead of printing."),
    ] = None,
    fake_cloud: Annotated[bool, typer.Option(help="Include the fake cloud's CRDs.")] = False,
) -> None:
    """Print the CustomResourceDefinitions."""
    from nodepoolset.cli.crds import emit_crds

    emit_crds(directory, fake_cloud=fake_cloud)


def main() -> None:
    try:
        app()
    except UserError as error:
        sys.exit(f"Error: {error}")


def complete_for_kubectl() -> None:
    """The program kubectl_complete-nps, which kubectl calls to complete the plugin's arguments."""
    words = ["nodepoolset", *sys.argv[1:]]
    asked = {"COMP_WORDS": shlex.join(words), "COMP_CWORD": str(len(words) - 1)}
    os.environ.update(asked, _NODEPOOLSET_COMPLETE="complete_bash")
    app(prog_name="nodepoolset")
