"""What every backend must pass. Subclass `Conformance` in a pytest module with a fixture `rig`."""

from nodepoolset.conformance.rig import Rig
from nodepoolset.conformance.suite import Conformance

__all__ = ["Conformance", "Rig"]
