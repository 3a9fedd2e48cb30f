"""The commands of `kubectl nps`. Each imports what it needs when it runs."""

from collections.abc import Coroutine
from enum import StrEnum
from pathlib import Path
from typing import Annotated, NoReturn

import typer

from nodepoolset.cli.options import (
    AllNamespaces,
    Format,
    Kubeconfig,
    KubeContext,
    Namespace,
    OptionalSetName,
    Output,
    PoolName,
    Recursive,
    Selector,
    SetName,
    duration_option,
)
from nodepoolset.cli.target import Selection, Target
from nodepoolset.errors import needing_extra

app = typer.Typer()
importers = typer.Typer(help="Print a NodePoolSet for what exists today.", no_args_is_help=True)
app.add_typer(importers, name="import")

_FILE = "YAML or JSON, or - for standard input."
_FILES = "A file of YAML or JSON, a folder of them, or - for standard input. May be repeated."


class Backend(StrEnum):
    FAKE = "fake"
    GKE = "gke"
    CLUSTER_API = "cluster-api"
    HYPERSHIFT = "hypershift"


def _run_and_exit(work: Coroutine[object, object, int | None]) -> NoReturn:
    import asyncio

    raise typer.Exit(asyncio.run(work) or 0)


@app.command()
def plan(
    call: typer.Context,
    files: Annotated[list[str], typer.Option("--filename", "-f", metavar="FILE", help=_FILES)],
    recursive: Recursive = False,
    compare: Annotated[
        bool,
        typer.Option(
            "--compare",
            help="Compare pool concurrencies, and spareCapacity on and off.",
        ),
    ] = False,
    strict: Annotated[
        bool, typer.Option("--strict", help="Exit with 3 on a warning, but not on a note.")
    ] = False,
    new_template: Annotated[
        list[str] | None,
        typer.Option(metavar="POOL", help="Assume a new template for this pool's existing groups."),
    ] = None,
    boot_time: Annotated[
        str, duration_option("Assumed time from request to Ready node, or of a reboot.")
    ] = "90s",
    update_time: Annotated[str, duration_option("Assumed time of an InPlace Job.")] = "2m",
    delete_time: Annotated[str, duration_option("Assumed time to delete a machine.")] = "30s",
    pod_start_time: Annotated[str, duration_option("Assumed time for a pod to start.")] = "15s",
    pod_stop_time: Annotated[str, duration_option("Assumed time for a pod to stop.")] = "5s",
    workload_context: Annotated[
        str | None,
        typer.Option(help="The context of the workload cluster, if it is a different cluster."),
    ] = None,
    output: Output = Format.TEXT,
    namespace: Namespace = None,
    kubeconfig: Kubeconfig = None,
    context: KubeContext = None,
) -> None:
    """Show what applying a file or a folder would do. It changes nothing."""
    from nodepoolset.api.values import seconds
    from nodepoolset.cli.plan import show_plan
    from nodepoolset.manifests.bundle import read_bundle
    from nodepoolset.preview.replica import Pace

    target = Target.of(call, kubeconfig, context, namespace)
    pace = Pace(*map(seconds, (boot_time, delete_time, pod_start_time, pod_stop_time, update_time)))
    _run_and_exit(
        show_plan(
            target,
            read_bundle(files, recursive=recursive),
            workload_context,
            pace,
            output,
            compare=compare,
            strict=strict,
            new_templates=frozenset(new_template or ()),
        )
    )


@app.command()
def status(
    call: typer.Context,
    name: OptionalSetName = None,
    all_namespaces: AllNamespaces = False,
    selector: Selector = None,
    watch: Annotated[
        bool,
        typer.Option(
            "--watch", "-w", help="Follow it. Exit with 0 on Ready, and 3 on Stuck or RolledBack."
        ),
    ] = False,
    timeout: Annotated[str, duration_option("With --watch, exit with 4 after this long.")] = "0",
    output: Output = Format.TEXT,
    namespace: Namespace = None,
    kubeconfig: Kubeconfig = None,
    context: KubeContext = None,
) -> None:
    """Show a set's pools, gates, nodes in flight and blockers, or many sets by wave."""
    from nodepoolset.api.values import seconds
    from nodepoolset.cli.fleet_status import show_fleet
    from nodepoolset.cli.status import show_status

    if (limit := seconds(timeout)) and not watch:
        raise typer.BadParameter("it needs --watch.", param_hint="--timeout")
    target = Target.of(call, kubeconfig, context, namespace)
    if sets := Selection.of(target, name, selector, all_namespaces=all_namespaces):
        _run_and_exit(show_fleet(target, sets, output, watch=watch, timeout=limit))
    _run_and_exit(show_status(target, name or "", output, watch=watch, timeout=limit))


@app.command()
def pause(
    call: typer.Context,
    name: OptionalSetName = None,
    all_namespaces: AllNamespaces = False,
    selector: Selector = None,
    reason: Annotated[
        str, typer.Option(metavar="TEXT", help="Why. The status and an Event show it.")
    ] = "",
    namespace: Namespace = None,
    kubeconfig: Kubeconfig = None,
    context: KubeContext = None,
) -> None:
    """Stop evictions at once, undo the cordons, and start nothing new."""
    from nodepoolset.cli.fleet_pause import pause_all
    from nodepoolset.cli.steer import set_paused

    target = Target.of(call, kubeconfig, context, namespace)
    if sets := Selection.of(target, name, selector, all_namespaces=all_namespaces):
        _run_and_exit(pause_all(target, sets, reason))
    _run_and_exit(set_paused(target, name or "", paused=True, reason=reason))


@app.command()
def resume(
    call: typer.Context,
    name: OptionalSetName = None,
    all_namespaces: AllNamespaces = False,
    selector: Selector = None,
    reason: Annotated[
        str,
        typer.Option(metavar="TEXT", help="With -A or -l, the --reason that pause was given."),
    ] = "",
    any_reason: Annotated[
        bool,
        typer.Option("--any-reason", help="With -A or -l, also end pauses for other reasons."),
    ] = False,
    namespace: Namespace = None,
    kubeconfig: Kubeconfig = None,
    context: KubeContext = None,
) -> None:
    """Resume a paused set, or the sets that were paused together."""
    from nodepoolset.cli.fleet_pause import resume_all
    from nodepoolset.cli.steer import set_paused

    if reason and any_reason:
        raise typer.BadParameter("it takes no --reason.", param_hint="--any-reason")
    target = Target.of(call, kubeconfig, context, namespace)
    if sets := Selection.of(target, name, selector, all_namespaces=all_namespaces):
        _run_and_exit(resume_all(target, sets, None if any_reason else reason))
    if reason or any_reason:
        flag = "--reason" if reason else "--any-reason"
        raise typer.BadParameter("it needs -A or -l.", param_hint=flag)
    _run_and_exit(set_paused(target, name or "", paused=False))


@app.command()
def approve(
    call: typer.Context,
    name: SetName,
    pool: Annotated[
        str | None, typer.Argument(metavar="[POOL]", help="Defaults to every pool that needs it.")
    ] = None,
    namespace: Namespace = None,
    kubeconfig: Kubeconfig = None,
    context: KubeContext = None,
) -> None:
    """Approve the present rollout of pools with approval: Manual."""
    from nodepoolset.cli.approve import approve

    _run_and_exit(approve(Target.of(call, kubeconfig, context, namespace), name, pool))


@app.command()
def history(
    call: typer.Context,
    name: SetName,
    output: Output = Format.TEXT,
    namespace: Namespace = None,
    kubeconfig: Kubeconfig = None,
    context: KubeContext = None,
) -> None:
    """List the rollouts: what changed, when, how long it took and how it ended."""
    from nodepoolset.cli.history import show_history

    _run_and_exit(show_history(Target.of(call, kubeconfig, context, namespace), name, output))


@app.command()
def rollback(
    call: typer.Context,
    name: SetName,
    to: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Go back to the templates of this rollout."),
    ] = None,
    pool: Annotated[
        list[str] | None, typer.Option(metavar="P", help="Only this pool. May be repeated.")
    ] = None,
    now: Annotated[
        bool, typer.Option("--now", help="Ignore maintenance windows, dependsOn and Stuck pools.")
    ] = False,
    cancel: Annotated[
        bool, typer.Option("--cancel", help="End the rollback, and follow the spec again.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what it would do.")] = False,
    timeout: Annotated[
        str, duration_option("Exit with 4 if the operator has not answered after this long.")
    ] = "30s",
    namespace: Namespace = None,
    kubeconfig: Kubeconfig = None,
    context: KubeContext = None,
) -> None:
    """Undo the latest change of templates, without touching the spec."""
    from nodepoolset.api.requests import RollbackRequest
    from nodepoolset.api.values import seconds
    from nodepoolset.cli.rollback import roll_back

    if cancel and (to or now):
        raise typer.BadParameter("it takes neither --to nor --now.", param_hint="--cancel")
    target = Target.of(call, kubeconfig, context, namespace)
    request = RollbackRequest(to=to, cancel=cancel, pools=tuple(pool or ()), now=now)
    _run_and_exit(roll_back(target, name, request, dry_run=dry_run, timeout=seconds(timeout)))


@app.command("unskip", help="Take a skipped pool back into the rollout.")
@app.command("skip", help="Leave a pool as it is, so that later pools can continue.")
def skip(
    call: typer.Context,
    name: SetName,
    pool: PoolName,
    namespace: Namespace = None,
    kubeconfig: Kubeconfig = None,
    context: KubeContext = None,
) -> None:
    from nodepoolset.cli.steer import set_skipped

    target = Target.of(call, kubeconfig, context, namespace)
    _run_and_exit(set_skipped(target, name, pool, skipped=call.info_name == "skip"))


@app.command()
def validate(
    files: Annotated[list[str] | None, typer.Argument(metavar="FILE", help=_FILES)] = None,
    filenames: Annotated[
        list[str] | None,
        typer.Option("--filename", "-f", metavar="FILE", help="The same as FILE."),
    ] = None,
    recursive: Recursive = False,
    output: Output = Format.TEXT,
) -> None:
    """Check files by the API server's rules and the backend's, with no cluster."""
    from nodepoolset.cli.files import validate_files

    if bool(files) == bool(filenames):
        raise typer.BadParameter("name files either with -f or without.", param_hint="FILE")
    raise typer.Exit(validate_files(files or filenames or (), output, recursive=recursive))


@importers.command()
def anthos(
    file: Annotated[str, typer.Argument(metavar="FILE", help=f"A user-cluster.yaml. {_FILE}")],
    backend: Annotated[Backend, typer.Option(help="The backend to write it for.")],
    output: Output = Format.TEXT,
) -> None:
    """Convert the pools and the update policy of a UserCluster file."""
    from nodepoolset.cli.files import print_import
    from nodepoolset.manifests.anthos import convert

    print_import(*convert(file, backend.value), output)


@importers.command()
def gke(
    project: Annotated[str, typer.Option(help="The cluster's project.")],
    location: Annotated[str, typer.Option(help="Its region or zone.")],
    cluster: Annotated[str, typer.Option(help="Its name.")],
    key_file: Annotated[
        Path | None,
        typer.Option(
            exists=True,
            dir_okay=False,
            help="A service account's key. Defaults to your application default credentials.",
        ),
    ] = None,
    output: Output = Format.TEXT,
) -> None:
    """Print a set that adopts a GKE cluster's node pools, replacing no node."""
    import asyncio

    from nodepoolset.cli.files import print_import

    with needing_extra("gke"):
        from nodepoolset.manifests.gke import adopting_set

    where = {"project": project, "location": location, "cluster": cluster}
    print_import(*asyncio.run(adopting_set(where, key_file)), output)


@importers.command()
def aws(
    region: Annotated[str, typer.Option(help="The cluster's region.")],
    cluster: Annotated[
        str, typer.Option(help="Its name, as in the tag kubernetes.io/cluster/NAME.")
    ],
    key_file: Annotated[
        Path | None,
        typer.Option(
            exists=True,
            dir_okay=False,
            help="An access key, as JSON. Defaults to the credentials that the AWS CLI uses.",
        ),
    ] = None,
    output: Output = Format.TEXT,
) -> None:
    """Print a paused set that rolls a cluster's Auto Scaling groups."""
    import asyncio

    from nodepoolset.cli.files import print_import

    with needing_extra("aws"):
        from nodepoolset.manifests.aws import rolling_set

    where = {"region": region, "cluster": cluster}
    print_import(*asyncio.run(rolling_set(where, key_file)), output)
