"""A real Prometheus on loopback."""

import json
from contextlib import contextmanager

from nodepoolset.sandbox import binaries
from nodepoolset.sandbox.control_plane import free_ports
from nodepoolset.sandbox.processes import Processes


@contextmanager
def running_prometheus(directory, **config):
    """Gives its URL, which has a path prefix."""
    (directory / "prometheus.yaml").write_text(json.dumps(config))
    processes = Processes(directory)
    command = [
        binaries.fetch("prometheus-2", ["prometheus 2.*"]) / "prometheus",
        f"--config.file={directory / 'prometheus.yaml'}",
        f"--storage.tsdb.path={directory / 'data'}",
        f"--web.listen-address=127.0.0.1:{(port := free_ports(1)[0])}",
        "--web.route-prefix=/prom",
    ]
    log = processes.log_of("prometheus")
    try:
        processes.start("prometheus", command)
        processes.wait_for("Prometheus", lambda: "Server is ready" in log.read_text())
        yield f"http://127.0.0.1:{port}/prom"
    finally:
        processes.stop_all()
