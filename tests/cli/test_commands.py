"""`get`, `why` and `dry-run`, as a user runs them."""

import json

import pytest
import yaml

from tests.support import recordings
from tests.support.scenes import cluster_queue, flavor, local_queue, workload
from tests.support.service import on_a_terminal, run_cli

ZOO = recordings.file_arguments("zoo-v0.19.2")


def output(*arguments, **options):
    done = run_cli(*arguments, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_get_aligns_its_columns():
    assert output("get", "pending-workloads", "-n", "etl", "--columns", "job,wait_seconds,memory_bytes", *ZOO) == (
        "JOB            WAIT    MEMORY\n"
        "backfill  1 min 1 s         0\n"
        "small         1 min         0\n"
        "sidecars       58 s  2.25 GiB\n"
    )


def test_get_prints_the_services_own_replies(recorded_service):
    service = recorded_service("zoo-v0.19.2")
    for form in ("json", "csv"):
        expected = service.get("/v1/workloads", status="pending", format=form).content
        for origin in (ZOO, ["--url", service.url]):
            assert output("get", "workloads", "status=pending", "-o", form, *origin, text=False) == expected


@pytest.mark.parametrize("asked", ["pending", "conditions", "blockers job=waiter namespace=vision"])
def test_get_keeps_to_the_width_of_a_terminal(asked):
    lines = on_a_terminal("get", *asked.split(), *ZOO, columns=90).rpartition("\x1b[2K")[2].splitlines()
    assert max(len(line) for line in lines if not line.startswith("No room")) <= 90
    assert max(map(len, output("get", *asked.split(), *ZOO).splitlines())) > 90
    if asked == "pending":
        assert {"JOB", "POSITION", "WAIT", "REASON"} <= set(lines[0].split())
        assert lines[-1].startswith("No room for PRIORITY")


def test_pods_keep_their_state_on_a_terminal():
    assert "PHASE READY REASON RESTARTS" in " ".join(on_a_terminal("get", "po", *ZOO, columns=100).split())


def test_a_job_that_never_starts_has_no_line_about_its_start():
    assert "No estimate" not in output("why", "giant", *ZOO)


def test_all_namespaces_outranks_a_namespace():
    asked, narrowed = ("get", "lq", "--columns", "namespace", *ZOO), {"KUEUE_BOARD_NAMESPACE": "etl"}
    assert output(*asked, env=narrowed) == "NAMESPACE\netl\n"
    assert "vision" in output(*asked, "-A", env=narrowed)
    assert output("why", "giant", "-A", *ZOO, env=narrowed).startswith("Job vision/giant: ExceedsMaxQuota")


def test_a_cut_table_says_so():
    assert "of 36 in all" in run_cli("get", "workloads", "--limit", "2", "-o", "csv", *ZOO).stderr


def test_why_fits_80_columns_and_has_the_verdict_the_trail_and_the_fit():
    shown = output("why", "job/waiter", "-n", "speech", *ZOO)
    assert max(map(len, shown.splitlines())) <= 80
    assert shown.startswith(
        "Job speech/waiter: WaitingForQuota\n\nNeeds 30 GiB of memory; basic has 24 GiB of 32 GiB free"
    )
    assert "\nblocked  Quota " in shown
    assert shown.splitlines()[-1].split() == ["general", "memory", "30", "GiB", "24", "GiB", "32", "GiB", "short"]
    assert "\x1b" not in shown


def test_why_has_colour_on_a_terminal_and_shows_others_text_as_text(tmp_path):
    objects = [cluster_queue("cq", {"f": {"cpu": 8}}), flavor(), local_queue()]
    objects.append(workload("job", {"cpu": 1}, message="[blink]odd[/blink] \x1b]0;title\x07"))
    (tmp_path / "f").write_text(json.dumps(objects))
    shown = on_a_terminal("why", "job", "--from-file", tmp_path / "f")
    assert "\x1b[1;2mUnknown" in shown
    assert ("[blink]odd[/blink]" in shown, "\x1b]" in shown, "\x07" in shown) == (True, False, False)


def test_why_on_a_terminal_that_has_only_ascii():
    assert "(3 Pods ? 1)" in output("why", "waiter", "-n", "vision", *ZOO, env={"PYTHONIOENCODING": "ascii"})


def test_why_offers_the_near_names():
    assert "Did you mean giant?" in output("why", "gaint", "-n", "vision", *ZOO)


def test_why_takes_the_contexts_namespace(recorded_cluster):
    cluster = recorded_cluster("zoo-v0.19.2")
    kubeconfig = cluster.write_kubeconfig({"token": cluster.token}, namespace="speech")
    (row,) = json.loads(output("why", "waiter", "-o", "json", env={"KUBECONFIG": str(kubeconfig)}))["rows"]
    assert (row["namespace"], row["resource"], row["position_in_cluster_queue"]) == ("speech", "memory", 0)


def test_a_long_load_shows_progress_on_a_terminal_only(monkeypatch, capsys):
    from kueue_board.cli import loading

    monkeypatch.setattr(loading, "_QUIET_SECONDS", 0)
    origin = loading.Origin(from_file=(recordings.FOLDER / "zoo-v0.19.2/objects.json.gz",))
    loading.view_of_files(origin)
    assert capsys.readouterr().err == ""
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    loading.view_of_files(origin)
    shown = capsys.readouterr().err
    assert ("Reading objects.json.gz: " in shown, shown.endswith("\x1b[2K")) == (True, True)


def manifest(tmp_path, item):
    (tmp_path / "job.yaml").write_text(yaml.safe_dump(item))
    return tmp_path / "job.yaml"


@pytest.mark.parametrize(
    ("job", "reason", "cpu"), [("giant", "ExceedsMaxQuota", 16), ("sidecars", "BlockedByHead", 2.5)]
)
def test_dry_run_of_a_job_manifest(job, reason, cpu, tmp_path, recorded_service):
    path = manifest(tmp_path, recordings.load("zoo-v0.19.2").find("Job", job))
    for origin in (ZOO, ["--url", recorded_service("zoo-v0.19.2").url]):
        (row,) = json.loads(output("dry-run", "-f", path, "-o", "json", *origin))["rows"]
        assert (row["reason"], row["cpu"], row["starts_now"]) == (reason, cpu, False)


def test_dry_run_of_a_job_set(tmp_path):
    pod = {"spec": {"containers": [{"resources": {"limits": {"cpu": 1}}, "env": [{"name": "A", "value": "b"}]}]}}
    replicated = {"name": "workers", "replicas": 2, "template": {"spec": {"parallelism": 3, "template": pod}}}
    path = manifest(tmp_path, {"kind": "JobSet", "metadata": {"name": "x"}, "spec": {"replicatedJobs": [replicated]}})
    assert output("dry-run", "-f", path, "-n", "vision", *ZOO).startswith(
        "vision/main: WaitingForQuota\n  Needs 6 CPUs"
    )


def test_dry_run_from_flags():
    assert output("dry-run", "-n", "vision", "--pods", "2", "--requests", "cpu=1", *ZOO).startswith(
        "vision/main: starts now"
    )


def test_every_flag_has_a_variable():
    from kueue_board.cli import program

    flags = [
        flag for command in program.commands.values() for flag in command.params if flag.param_type_name == "option"
    ]
    long_names = [max(flag.opts, key=len).removeprefix("--") for flag in flags]
    assert [flag.envvar for flag in flags] == [f"KUEUE_BOARD_{name.upper().replace('-', '_')}" for name in long_names]
    variables = {"KUEUE_BOARD_FROM_FILE": ZOO[1], "KUEUE_BOARD_OUTPUT": "csv", "KUEUE_BOARD_GPU_RESOURCES": "cpu-ish"}
    assert output("get", "summary", "--columns", "pending,pending_gpu", env=variables).split() == [
        "pending,pending_gpu",
        "26,0",
    ]


def test_a_file_on_the_command_line_outranks_an_exported_url():
    assert output("get", "cohorts", "--columns", "name", *ZOO, env={"KUEUE_BOARD_URL": "unused"}) == "NAME\nresearch\n"


def test_the_port_variable_that_kubernetes_sets_is_ignored(monkeypatch):
    from kueue_board.cli.commands.serve import serve

    for value, port in (("tcp://10.0.0.1:80", 8080), ("9000", 9000)):
        monkeypatch.setenv("KUEUE_BOARD_PORT", value)
        assert serve.make_context("serve", []).params["port"] == port


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["get", "nope", *ZOO], "there is no table 'nope'; choose from: workloads"),
        (["get", "workloads", "giant", *ZOO], "is not NAME=VALUE"),
        (["get", "workloads", "--from-file", "nope.yaml"], "nope.yaml: No such file"),
        (["get", "workloads", "--from-file", ZOO[1], "--now", "noon"], "'noon' is not a time"),
        (["get", "workloads", "--url", "board:8080"], "--url must look like"),
        (["get", "workloads"], "no cluster found"),
        (["get", "wl", "-w", *ZOO], "files do not change"),
        (["dry-run", *ZOO], "give either a manifest"),
        (["dry-run", "--requests", ",", *ZOO], "requests names no resource"),
    ],
)
def test_a_mistake_gets_one_line(arguments, said):
    done = run_cli(*arguments)
    assert (done.returncode > 0, done.stdout, done.stderr.count("\n")) == (True, "", 1)
    assert said in done.stderr
