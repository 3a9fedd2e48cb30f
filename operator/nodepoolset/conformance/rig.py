"""What a backend's author supplies: a provider to test against, and levers on it."""

from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import Literal, Protocol

from nodepoolset.cluster.api import Api, Json

Image = Literal["old", "new", "broken"]


class Rig(Protocol):
    kubeconfig: Path
    """An admin's, for a cluster with the CRD. The provider's machines become its Nodes."""
    operator_kubeconfig: Path
    """The operator's, for the same cluster."""
    namespace: str
    """It exists, and is this test's alone."""
    backend: Json
    """The set's spec.backend."""
    zones: Sequence[str]
    """Two."""
    writes: int
    """The changes that the provider has accepted, other than through the Kubernetes API."""
    made: int
    """The machines that it has ever started."""
    peak: int
    """The most that it has had at once."""

    def template(self, image: Image) -> Json:
        """A pool's template fields. The nodes of a broken one never turn Ready."""

    def running(self, api: Api) -> AbstractAsyncContextManager[None]:
        """Runs the provider for one test."""

    async def lag(self, seconds: float) -> None:
        """From now on, effects take this long to show."""

    async def run_out_of_stock(self, out: bool) -> None:
        """While it is, new machines are accepted and then fail."""

    async def autoscale(self, group: str, zone: str) -> None:
        """Adds a machine, as the provider's autoscaler would."""

    async def make_foreign_pool(self, name: str, size: int) -> None:
        """Of the old template, in the first zone, and nobody's. Returns once its nodes are up."""
