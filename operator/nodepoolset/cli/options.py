"""The options that commands share. They follow kubectl's."""

from enum import IntEnum, StrEnum
from pathlib import Path
from typing import Annotated

import typer

from nodepoolset.cli.target import Target


class Exit(IntEnum):
    BLOCKED = 3
    TIMED_OUT = 4


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"


def _set_names(ctx: typer.Context, incomplete: str) -> list[str]:
    from nodepoolset.cli.session import names_of_sets

    given = (ctx.params.get(key) for key in ("kubeconfig", "context", "namespace"))
    return [name for name in names_of_sets(Target.of(ctx, *given)) if name.startswith(incomplete)]


Kubeconfig = Annotated[
    Path | None,
    typer.Option(help="Defaults to KUBECONFIG, ~/.kube/config, then the pod's service account."),
]
KubeContext = Annotated[str | None, typer.Option(help="The kubeconfig's context to use.")]
Namespace = Annotated[
    str | None, typer.Option("--namespace", "-n", help="Defaults to the context's namespace.")
]
Output = Annotated[Format, typer.Option("--output", "-o", help="How to print the result.")]
SetName = Annotated[
    str, typer.Argument(metavar="NAME", help="The NodePoolSet.", autocompletion=_set_names)
]
OptionalSetName = Annotated[
    str | None,
    typer.Argument(metavar="[NAME]", help="One NodePoolSet.", autocompletion=_set_names),
]
AllNamespaces = Annotated[
    bool, typer.Option("--all-namespaces", "-A", help="The sets of every namespace.")
]
Selector = Annotated[
    str | None,
    typer.Option(
        "--selector", "-l", metavar="SELECTOR", help="The sets with these labels, as in env=prod."
    ),
]
Recursive = Annotated[
    bool, typer.Option("--recursive", "-R", help="Also read the folders inside a folder.")
]
PoolName = Annotated[str, typer.Argument(metavar="POOL", help="One of its pools.")]


def _duration(text: str) -> str:
    from pydantic import TypeAdapter, ValidationError

    from nodepoolset.api.values import Duration

    try:
        return str(TypeAdapter(Duration).validate_python(text))
    except ValidationError:
        raise typer.BadParameter("give a duration with a unit, such as 90s or 1h30m.") from None


def duration_option(help: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(
        metavar="DURATION", callback=_duration, help=help
    )
    return option
