"""What a backend's author supplies: a provider to test against, and ways to control it."""

from collections.abc import Collection, Sequence
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import Literal, Protocol

from nodepoolset.cluster.api import Api, Json

Image = Literal["old", "new", "broken"]


class Provider(Protocol):
    """What both parts of the suite need."""

    kubeconfig: Path
    """An admin kubeconfig for a cluster that has the CRD. The provider's machines join it."""
    operator_kubeconfig: Path
    """The operator's kubeconfig for the same cluster."""
    namespace: str
    """An existing namespace that only this test uses."""
    backend: Json
    """The set's spec.backend."""
    zones: Sequence[str]
    """The names of two zones."""
    writes: int
    """How many writes the provider has accepted, apart from those to the Kubernetes API."""
    made: int
    """How many machines the provider has started in total."""
    peak: int
    """The largest number of machines that the provider has had at once."""

    def running(self, api: Api) -> AbstractAsyncContextManager[None]:
        """Runs the provider for one test."""


class Rig(Provider, Protocol):
    def template(self, image: Image) -> Json:
        """A pool's template fields. With the image "broken", the nodes never become Ready."""

    async def lag(self, seconds: float) -> None:
        """From now on, the effect of each call takes this long to become visible."""

    async def run_out_of_stock(self, out: bool) -> None:
        """While `out` is true, requests for new machines are accepted and then fail."""

    async def autoscale(self, group: str, zone: str) -> None:
        """Adds a machine, as the provider's autoscaler would."""

    async def make_foreign_pool(self, name: str, size: int) -> None:
        """Creates a pool with no owner, from the old template, in the first zone.

        Returns once its nodes are up.
        """


# The controls below are optional. A test that needs one that the rig lacks is skipped, and says so.


class HoldsMachines(Protocol):
    async def hold_machines(self, held: bool) -> None:
        """While `held` is true, machines start, but none finishes booting or shutting down."""

    async def join_held_machine(self) -> str:
        """Registers the Node of the one booting machine, even if it is being removed.

        Returns its provider ID.
        """


class HarmsNodes(Protocol):
    async def make_unhealthy(self, node: str) -> None:
        """The node stays Ready, but the provider would choose its machine first in a scale-down."""


class DeletesCluster(Protocol):
    async def begin_cluster_deletion(self) -> None:
        """The provider starts to delete the cluster, and does not finish during the test."""

    async def provider_objects(self) -> Collection[str]:
        """Names every object that a backend could have created at the provider."""
