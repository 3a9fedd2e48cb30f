from nodepoolset.cluster.wire_jobs import job_pod_of


def test_a_failed_container_is_quoted_by_the_end_of_its_log():
    log = "Reading package lists...\n" * 70 + "E: Sub-process /usr/bin/dpkg returned an error\n"
    ended = {"exitCode": 100, "reason": "Error", "message": log}
    status = {"containerStatuses": [{"name": "patch", "state": {"terminated": ended}}]}
    trouble = job_pod_of({"metadata": {"name": "p"}, "status": status}).trouble
    assert trouble.startswith("pod p: container patch exited with code 100 (Error: ...")
    assert trouble.endswith("E: Sub-process /usr/bin/dpkg returned an error)")
    assert len(trouble) < 400
