"""The tests that every backend must pass.

Subclass `Conformance` in a pytest module that has a fixture named `rig`. For a backend that
supports `existing`, subclass `ExistingConformance` as well, or only that if it creates no groups.
For a backend that reports `Group.machine_size`, also subclass `SizeConformance`.
"""

from nodepoolset.conformance.existing import ExistingConformance
from nodepoolset.conformance.existing_rig import (
    ChangesLimits,
    Definition,
    ExistingRig,
    FixesSizes,
    MakesGroups,
)
from nodepoolset.conformance.rig import DeletesCluster, HarmsNodes, HoldsMachines, Rig
from nodepoolset.conformance.sizes import SizeConformance
from nodepoolset.conformance.suite import Conformance

__all__ = [
    "ChangesLimits",
    "Conformance",
    "Definition",
    "DeletesCluster",
    "ExistingConformance",
    "ExistingRig",
    "FixesSizes",
    "HarmsNodes",
    "HoldsMachines",
    "MakesGroups",
    "Rig",
    "SizeConformance",
]
