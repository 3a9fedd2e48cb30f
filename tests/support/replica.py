"""What an operator's process shows: its log, and its HTTP port."""

import http.client
import json
from contextlib import closing

from prometheus_client.parser import text_string_to_metric_families


def log_of(sandbox, name):
    lines = sandbox.processes.log_of(name).read_text().splitlines()
    return [json.loads(line) for line in lines if line.endswith("}")]


def leads(sandbox, name):
    return any(line["event"] == "This replica leads" for line in log_of(sandbox, name))


def fetch(sandbox, name, page):
    [port] = [line["port"] for line in log_of(sandbox, name) if "port" in line]
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=30)) as connection:
        connection.request("GET", page)
        reply = connection.getresponse()
        return reply.status, reply.read().decode()


def samples(sandbox, name, sample):
    families = text_string_to_metric_families(fetch(sandbox, name, "/metrics")[1])
    return [each for family in families for each in family.samples if each.name == sample]


def metric(sandbox, name, sample, **labels):
    found = [s.value for s in samples(sandbox, name, sample) if labels.items() <= s.labels.items()]
    assert found, f"no {sample} with {labels}"
    return sum(found)
