"""Updates QEMU guests in place, under a real kubelet and containerd.

It takes root, QEMU and many minutes, so only `make node-test` runs it. The tests share the guests.
"""

import platform
import re
import socket
from contextlib import ExitStack
from pathlib import Path

import pytest
import yaml
from filelock import FileLock

from nodepoolset.backends.fake import resources
from nodepoolset.sandbox.sandbox import Sandbox
from tests.nodes import qemu
from tests.nodes.cluster import NODES, Cluster
from tests.nodes.disk import CACHE, Disk
from tests.nodes.patching import Patching, example
from tests.support.image import require
from tests.support.release import Release
from tests.support.witness import is_ready, is_schedulable, node_of

pytestmark = pytest.mark.timeout(3600)

VALUES = {
    "backends": {"nodes": {"enabled": True}},
    "jobNamespaces": ["ops"],
    "image": {"repository": "localhost/nodepoolset", "tag": "latest"},
}
OPERATOR = ("app.kubernetes.io/component", "operator")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        pytest.exit("The guests are built and run only on Linux on x86-64.")
    require({qemu.PROGRAM: "qemu-system-x86", "qemu-img": "qemu-utils", "mke2fs": "e2fsprogs"})
    with ExitStack() as stack:
        # Another run could delete the disk that these guests read.
        stack.enter_context(FileLock(CACHE / "lock"))
        disk = Disk()
        print(f"The guests run on {disk.accelerator[1]}.")
        sandbox = stack.enter_context(Sandbox(tmp_path_factory.mktemp("nodes"), bare=True))
        namespace, cron_job, pool_set = example()
        # The client watches the fake cloud's machines too, though there are none.
        first = yaml.safe_dump_all([namespace, *resources.definitions()])
        sandbox.kubectl("create", "-f-", stdin=first).check_returncode()
        install(sandbox, "install", "--create-namespace", nodeSelector={"runs": "nowhere"})
        cluster = Cluster(sandbox, disk, stack)
        cluster.apply(cron_job, pool_set)
        cluster.kubectl("apply", "-f", str(Path(__file__).with_name("web.yaml")))
        yield cluster


def install(sandbox, *arguments, **values):
    Release(sandbox, "nodepoolset").helm(*arguments, **VALUES, **values)


@pytest.fixture
def patching(cluster):
    """The operator is a process of the host, with the chart's arguments and rights."""
    release = Release(cluster.sandbox, "nodepoolset")
    release.start("operator")
    yield Patching(cluster)
    release.stop("operator")


def test_a_guest_reaches_no_port_of_the_host_but_the_api_servers(cluster):
    guest = cluster.guests[NODES[0]]
    guest.run("busybox nc -w 10 10.96.0.1 443")
    with socket.create_server(("127.0.0.1", 0)) as server:
        # QEMU's gateway stands for the host's loopback.
        code, said = guest.attempt(f"busybox nc -w 10 10.96.0.2 {server.getsockname()[1]}")
    assert code == 1
    assert "refused" in said


def test_each_node_is_patched_and_rebooted_while_a_workload_stays_up(cluster, patching):
    cluster.on_each(f"offer-update {patching.level}")
    patching.start()
    patching.finish()
    assert sorted(patching.jobs()) == list(NODES)


def test_a_failing_update_stops_at_one_node_until_it_is_retried(cluster, patching):
    cluster.on_each(f"offer-update {patching.level} 'echo this package is broken; false'")
    patching.start()
    message = cluster.wait_until(lambda: patching.blocker("UpdateFailed"))["message"]
    print(message)
    [failed] = patching.jobs()
    assert patching.witness().cordoned == {failed}
    assert not is_schedulable(cluster.nodes[failed])
    assert (patching.levels(), patching.rebooted()) == (patching.old_levels, set())
    assert "dpkg returned an error" in message

    cluster.on_each(f"offer-update {patching.level}")
    assert patching.jobs() == [failed]
    cluster.kubectl(*re.search(r"retry with: kubectl (.*?) \(", message)[1].split())
    patching.finish()
    assert patching.jobs() == [failed, failed, *(set(NODES) - {failed})]


def test_the_charts_pods_update_the_nodes_that_they_run_on(cluster):
    def operators():
        pods = cluster.pods(*OPERATOR)
        return pods if list(map(is_ready, pods)) == [True, True] else None

    restricted = "pod-security.kubernetes.io/enforce=restricted"
    cluster.kubectl("label", "namespace", "nodepoolset", restricted)
    install(cluster.sandbox, "upgrade")
    pods = cluster.wait_until(operators)
    assert sorted(map(node_of, pods)) == list(NODES)
    assert [pod["status"]["containerStatuses"][0]["restartCount"] for pod in pods] == [0, 0]
    find = "grep -las 'bin/nodepoolse[t].run' /proc/[0-9]*/cmdline | head -1"
    process = f"cd $(dirname $({find})) && cat status mounts"
    for said in cluster.on_each(process).values():
        assert {"Uid:\t65532\t65532\t65532\t65532", "NoNewPrivs:\t1"} < set(said.splitlines())
        assert {"CapBnd:\t0000000000000000", "Seccomp:\t2"} < set(said.splitlines())
        assert "overlay / overlay ro," in said

    patching = Patching(cluster)
    cluster.on_each(f"offer-update {patching.level}")
    patching.start()
    patching.finish()
    assert sorted(patching.jobs()) == list(NODES)
    cluster.wait_until(operators)
    logs = cluster.on_each("cat /var/log/pods/nodepoolset_*/operator/*.log")
    assert [log for log in logs.values() if "forbidden" in log or '"exception"' in log] == []
