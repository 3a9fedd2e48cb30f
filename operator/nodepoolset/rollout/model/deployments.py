"""Deployments, cut down to what decides whether a new pod can start before the old one stops."""

from dataclasses import dataclass
from typing import NamedTuple


@dataclass(frozen=True, slots=True, kw_only=True)
class Deployment:
    namespace: str
    name: str
    version: str = ""
    replicas: int = 1
    surge: bool | None = None
    """Its annotation, which overrides surgeSingleReplicas."""
    restarted_for: str = ""
    """The UID of the pod for which the operator last restarted it."""
    rolling: bool = False
    """It has a pod of an earlier template, or its controller has not seen its latest spec."""
    obstacle: str = ""
    """Why a restart is not safe. It completes the sentence "The Deployment ..."."""

    @property
    def key(self) -> str:
        return f"{self.namespace}/{self.name}"

    @property
    def workload(self) -> str:
        """The value of `Pod.workload` for its pods."""
        return f"{self.namespace}/Deployment/{self.name}"


class Unread(NamedTuple):
    """Why the Deployments of the cluster are not known."""

    cause: str = "they have not been listed yet"
    forbidden: bool = False


def is_deployment(workload: str) -> bool:
    return "/Deployment/" in workload
