"""The commands. Each imports what it needs when it runs, so that --help starts at once."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from nodepoolset.errors import UserError

app = typer.Typer(
    help="Rolls Kubernetes node pools with parallel speed and sequential safety.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

Kubeconfig = Annotated[
    Path | None, typer.Option(help="Defaults to KUBECONFIG, ~/.kube/config, then the pod's own.")
]
KubeContext = Annotated[str | None, typer.Option(help="The kubeconfig's context to use.")]


@app.command()
def demo() -> None:
    """Watch three pools roll, block and recover, on a throwaway control plane."""
    with _extra("sandbox"):
        from nodepoolset.cli.demo import run_demo

    run_demo()


@app.command()
def sandbox(
    directory: Annotated[
        Path, typer.Option("--dir", file_okay=False, help="Holds its kubeconfig, data and logs.")
    ],
    operator: Annotated[bool, typer.Option(help="Whether to run the operator too.")] = True,
) -> None:
    """Run a local control plane, the fake cloud and the operator, until Ctrl-C."""
    with _extra("sandbox"):
        from nodepoolset.cli.sandbox import run_sandbox

    run_sandbox(directory, operator=operator)


@app.command()
def run(
    namespace: Annotated[
        list[str] | None,
        typer.Option("--namespace", "-n", help="Serve only this namespace. May be repeated."),
    ] = None,
    trusted_namespace: Annotated[
        list[str] | None,
        typer.Option(
            help="Let only this namespace's sets use the operator's own cluster and cloud "
            'identity. May be repeated; "" is none. By default all may.'
        ),
    ] = None,
    backend: Annotated[
        list[str] | None,
        typer.Option(help="Serve only this backend, loaded at the start. May be repeated."),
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
    from nodepoolset.cli.services import operator_options, run_operator

    options = operator_options(namespace or [], trusted_namespace, backend or [], lease, listen)
    run_operator(kubeconfig, context, options)


@app.command()
def fake_cloud(
    taint_nodes: Annotated[
        bool, typer.Option(help="Keep pods off its nodes unless they tolerate being faked.")
    ] = False,
    kubeconfig: Kubeconfig = None,
    context: KubeContext = None,
) -> None:
    """Run the fake cloud, which boots FakeMachines into Nodes and plays their kubelets."""
    from nodepoolset.cli.services import run_fake_cloud

    run_fake_cloud(kubeconfig, context, taint_nodes=taint_nodes)


@app.command()
def crds(
    directory: Annotated[
        Path | None,
        typer.Option("--dir", file_okay=False, help="Write a file for each, instead of printing."),
    ] = None,
    fake_cloud: Annotated[bool, typer.Option(help="Include the fake cloud's.")] = False,
) -> None:
    """Print the CustomResourceDefinitions."""
    from nodepoolset.cli.crds import emit_crds

    emit_crds(directory, fake_cloud=fake_cloud)


@contextmanager
def _extra(name: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise UserError(
            f'This command needs the extra "{name}", for the module {error.name}. Install '
            f"nodepoolset again as nodepoolset[{name}]."
        ) from error


def main() -> None:
    try:
        app()
    except UserError as error:
        sys.exit(f"Error: {error}")
