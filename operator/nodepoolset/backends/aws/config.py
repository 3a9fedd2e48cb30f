"""What users set in spec.backend.config."""

from typing import Annotated, Literal

from pydantic import Field

from nodepoolset.backends.protocol import Input

CLUSTER_TAG_PREFIX = "kubernetes.io/cluster/"


class Config(Input):
    # The SDK makes host names from the region, so it must be one plain DNS label.
    region: Annotated[str, Field(max_length=32, pattern="^[a-z]+(-[a-z]+)+-[0-9]+$")]
    cluster: Annotated[str, Field(max_length=100, pattern="^[0-9A-Za-z][-0-9A-Za-z_.]*$")]
    access: Literal["EKS", "InCluster"] = "EKS"

    @property
    def cluster_tag(self) -> str:
        """The tag by which Kubernetes' cloud provider knows the cluster's resources."""
        return CLUSTER_TAG_PREFIX + self.cluster
