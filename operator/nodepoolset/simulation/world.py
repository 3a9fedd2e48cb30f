"""A set with its provider, on a cluster with an operator that other sets may share."""

from collections.abc import Callable

from nodepoolset.api.resource import NodePoolSet
from nodepoolset.rollout.coordinator import Coordinator
from nodepoolset.simulation.agenda import Agenda
from nodepoolset.simulation.cloud import Cloud
from nodepoolset.simulation.control_plane import ControlPlane
from nodepoolset.simulation.driver import Driver, Store
from nodepoolset.simulation.fleet import Fleet
from nodepoolset.simulation.updates import NodeUpdates

MakeDriver = Callable[[Agenda, Store, ControlPlane, Cloud, Coordinator], Driver]


class World:
    def __init__(
        self, now: float, make_driver: MakeDriver = Driver, *, beside: "World | None" = None
    ) -> None:
        """With `beside`, this set shares that one's cluster and operator, but not its provider."""
        self.agenda: Agenda = beside.agenda if beside else Agenda(now)
        self.plane: ControlPlane = beside.plane if beside else ControlPlane(self.agenda)
        self.updates: NodeUpdates = (
            beside.updates if beside else NodeUpdates(self.agenda, self.plane)
        )
        self.sets: list[World] = beside.sets if beside else []
        """Every set on the cluster, including this one."""
        self.sets.append(self)
        self.fleet: Fleet = beside.fleet if beside else Fleet(self.agenda)
        self.store = Store(uid=f"set-{len(self.sets)}", fleet=self.fleet)
        self.cloud = Cloud(self.agenda, self.plane)
        self._make_driver = make_driver
        self._start_driver(beside._coordinator if beside else Coordinator())
        self.plane.watchers.append(lambda item, exists: self.driver.cluster_changed(item, exists))
        self.cloud.watchers.append(lambda: self.driver.requeue())
        self.fleet.watchers.append(lambda: self.driver.requeue())
        self.plane.jobs.watchers.append(lambda: self.driver.requeue())

    def put(self, resource: NodePoolSet) -> None:
        self.store.put(resource)
        self.cloud.list_existing(resource.spec.existing_groups)
        self.driver.requeue()

    def stop_operator(self) -> None:
        for each in self.sets:
            each.driver.alive = False

    def restart_operator(self) -> None:
        self.stop_operator()
        coordinator = Coordinator()
        for each in self.sets:
            if each.store.resource:
                coordinator.publish_stored(each.store.uid, each.store.resource.status)
            each._start_driver(coordinator)
            each.driver.requeue()

    def _start_driver(self, coordinator: Coordinator) -> None:
        self._coordinator: Coordinator = coordinator
        self.driver = self._make_driver(
            self.agenda, self.store, self.plane, self.cloud, coordinator
        )
