"""The cluster, the namespace and the sets that a command is pointed at."""

from dataclasses import dataclass
from pathlib import Path

import typer


@dataclass(frozen=True, slots=True)
class Target:
    kubeconfig: Path | None
    context: str | None
    namespace: str | None

    @classmethod
    def of(
        cls,
        call: typer.Context,
        kubeconfig: Path | None,
        context: str | None,
        namespace: str | None,
    ) -> "Target":
        """As with kubectl, these may also come before the command."""
        outer = call.find_root().params
        return cls(
            kubeconfig or outer.get("kubeconfig"),
            context or outer.get("context"),
            namespace or next(reversed(outer_namespaces(call)), None),
        )


@dataclass(frozen=True, slots=True)
class Selection:
    """The sets that -A and -l choose."""

    selector: str | None
    all_namespaces: bool

    @classmethod
    def of(
        cls, target: Target, name: str | None, selector: str | None, *, all_namespaces: bool
    ) -> "Selection | None":
        """None if the command names one set."""
        if (name is None) != (all_namespaces or selector is not None):
            both = "" if name is None else ", but not both"
            raise typer.BadParameter(f"name one set, or use -A or -l{both}.", param_hint="NAME")
        # An empty one, as from a variable that is not set, would select every set.
        if selector is not None and not (selector.strip() and selector.isprintable()):
            raise typer.BadParameter("give labels, such as env=prod.", param_hint="--selector")
        if all_namespaces and target.namespace:
            raise typer.BadParameter("it takes no --namespace.", param_hint="--all-namespaces")
        return cls(selector, all_namespaces) if name is None else None

    @property
    def query(self) -> dict[str, str]:
        return {"labelSelector": self.selector} if self.selector else {}


def outer_namespaces(call: typer.Context) -> list[str]:
    return list(call.find_root().params.get("namespace") or ())
