"""One rollout of examples/in-place/os-patch.yaml, judged by the watches and by the guests."""

import json

import yaml

from tests.nodes.disk import BUSYBOX
from tests.support.image import SOURCE
from tests.support.witness import Witness, is_ready, is_schedulable, label, node_of

_BOOT_ID = "cat /proc/sys/kernel/random/boot_id"


def example():
    """Only the Job's image differs, because a guest cannot pull one."""
    text = (SOURCE / "examples/in-place/os-patch.yaml").read_text()
    namespace, cron_job, pool_set = yaml.safe_load_all(text)
    [container] = cron_job["spec"]["jobTemplate"]["spec"]["template"]["spec"]["containers"]
    container |= {"image": BUSYBOX, "imagePullPolicy": "Never"}
    return namespace, cron_job, pool_set


class Patching:
    def __init__(self, cluster):
        self.cluster, self.client = cluster, cluster.client
        self._generation = int(self._kubectl("get", "nps/os-patch"))
        self._wait_for_rest()
        self.boot_ids = cluster.on_each(_BOOT_ID)
        self.old_levels = self.levels()
        self.level = str(max(map(int, self.old_levels.values())) + 1)
        cluster.on_each(": >/var/log/sigterm")
        self._since = max(self.client.seen_at)

    def start(self):
        patch = json.dumps({"spec": {"rolloutToken": f"level-{self.level}"}})
        self._generation = int(self._kubectl("patch", "nps/os-patch", "--type=merge", "-p", patch))

    def finish(self):
        self._wait_for_rest()
        assert self.levels() == dict.fromkeys(self.boot_ids, self.level)
        assert self.rebooted() == set(self.boot_ids)
        witness = self.witness()
        assert (witness.fewest_ready["web"], witness.peak_cordoned) == (1, 1)
        evicted = [pod["metadata"]["name"] for pod in witness.evicted if label(pod, "app") == "web"]
        signalled = " ".join(self.cluster.on_each("cat /var/log/sigterm").values()).split()
        assert sorted(signalled) == sorted(evicted) != []
        for name in self.boot_ids:
            self._check_the_reboot_of(name)

    def _check_the_reboot_of(self, name):
        """A quick reboot leaves a Node and its pods Ready, so fewest_ready cannot show it."""
        events = self.events()
        created = min(v for v, kind, _, job in events if kind == "jobs" and _runs_on(job) == name)
        node = [(v, item) for v, kind, key, item in events if (kind, key) == ("nodes", name)]
        boots = [(v, item["status"]["nodeInfo"]["bootID"]) for v, item in node]
        assert len({boot for _, boot in boots}) == 2
        back = min(v for v, boot in boots if boot != self.boot_ids[name])
        assert [item for v, item in node if v < created][-1]["spec"].get("unschedulable")
        assert all(item["spec"].get("unschedulable") for v, item in node if created < v <= back)
        pods = {key: pod for v, kind, key, pod in self.events(0) if kind == "pods" and v < created}
        web = [pod for pod in pods.values() if node_of(pod) == name and label(pod, "app") == "web"]
        # A kubelet reports that a pod has ended some time before it deletes the pod.
        assert {pod["status"]["phase"] for pod in web} <= {"Succeeded"}

    def blocker(self, reason):
        blockers = (each for pool in self._status.get("pools", []) for each in pool["blockers"])
        return next((each for each in blockers if each["reason"] == reason), None)

    def levels(self):
        return self.cluster.on_each("cat /etc/patch-level")

    def rebooted(self):
        now = self.cluster.on_each(_BOOT_ID)
        return {name for name in now if now[name] != self.boot_ids[name]}

    def jobs(self):
        """The node of each Job, in the order of their creation."""
        jobs = (job for _, kind, _, job in self.events() if kind == "jobs" and job)
        return list({job["metadata"]["uid"]: _runs_on(job) for job in jobs}.values())

    def events(self, since=None):
        since = self._since if since is None else since
        with self.client.changed:
            return sorted((e for e in self.client.history if e[0] > since), key=lambda e: e[0])

    def witness(self):
        return Witness(self.events(0), self._since, lambda _: True, self.client.seen_at)

    @property
    def _status(self):
        return self.client.now["sets"].get("nodepoolset/os-patch", {}).get("status", {})

    def _kubectl(self, *arguments):
        generation = "-ojsonpath={.metadata.generation}"
        return self.cluster.kubectl("-n", "nodepoolset", *arguments, generation)

    def _wait_for_rest(self):
        def at_rest():
            seen = self._status.get("observedGeneration"), self._status.get("phase")
            return (
                seen == (self._generation, "Ready")
                and not self.client.now["jobs"]
                and all(map(is_schedulable, self.cluster.nodes.values()))
                and list(map(is_ready, self.cluster.pods("app", "web"))) == [True, True]
            )

        self.cluster.wait_until(at_rest)


def _runs_on(job):
    return job and job["spec"]["template"]["spec"]["nodeName"]
