"""What a pod asks of the scheduler about other pods: affinity, spread and host ports."""

from collections.abc import Mapping
from typing import NamedTuple

from nodepoolset.rollout.model.selectors import Requirement, Selector, selects

NO_POD: Selector = (Requirement("", "In"),)
ANY_ADDRESS = "0.0.0.0"
# The operator may not read Namespaces, so this is the only label of theirs that it knows.
_NAMESPACE_NAME = "kubernetes.io/metadata.name"

Label = tuple[str, str]
ANY_LABEL: Label = ("", "")


class PodTerm(NamedTuple):
    """Some pods, and the node label that divides the cluster into domains."""

    topology_key: str
    selector: Selector
    namespaces: tuple[str, ...]
    namespace_selector: Selector | None = None

    @property
    def needs_namespace_labels(self) -> bool:
        return not all(map(_lists_names, self.namespace_selector or ()))

    @property
    def index_labels(self) -> set[Label]:
        """Every pod that it matches has exactly one of these. Every pod has `ANY_LABEL`."""
        for key, operator, values in self.selector:
            if operator == "In":
                return {(key, value) for value in values}
        return {ANY_LABEL}

    def matches(self, namespace: str, labels: Mapping[str, str], *, if_unknown: bool) -> bool:
        in_scope = namespace in self.namespaces or (
            self.namespace_selector is not None
            and all(
                each.holds(namespace) if _lists_names(each) else if_unknown
                for each in self.namespace_selector
            )
        )
        return in_scope and selects(self.selector, labels)


def _lists_names(requirement: Requirement) -> bool:
    """NotIn is left in doubt: the scheduler of 1.34 can match a namespace that it excludes."""
    return (requirement.key, requirement.operator) == (_NAMESPACE_NAME, "In")


class Spread(NamedTuple):
    """A topology spread constraint with whenUnsatisfiable: DoNotSchedule."""

    term: PodTerm
    max_skew: int
    min_domains: int = 1
    honors_affinity: bool = True
    honors_taints: bool = False


class HostPort(NamedTuple):
    number: int
    protocol: str = "TCP"
    address: str = ANY_ADDRESS

    def clashes_with(self, other: "HostPort") -> bool:
        overlap = self.address == other.address or ANY_ADDRESS in (self.address, other.address)
        return overlap and (self.number, self.protocol) == (other.number, other.protocol)


class Constraints(NamedTuple):
    """Only required rules. The pods of one workload share one copy."""

    affinity: tuple[PodTerm, ...] = ()
    anti_affinity: tuple[PodTerm, ...] = ()
    spreads: tuple[Spread, ...] = ()
    ports: tuple[HostPort, ...] = ()
    own_disks: int = 0
    """How many ephemeral and inline disks it attaches to its node."""
    unmodelled: str = ""
    """The field of its spec, if any, whose effect on scheduling the operator cannot predict."""


UNCONSTRAINED = Constraints()
