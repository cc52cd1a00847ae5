"""The command `replay`, on saved files."""

import json

from click.testing import CliRunner

from kueue_board.cli.commands.replay import replay
from tests.forecast.clusters import NOW, Cluster, format_time
from tests.support import recordings
from tests.support.service import run_cli


def test_a_file_and_several_quotas_give_the_same_waits(tmp_path):
    cluster = Cluster()
    queue = cluster.queue()
    for number in range(2):
        cluster.finished(f"job-{number}", -9000 + 1001 * number, 1000, created=-9000)
    (tmp_path / "cluster.json").write_text(json.dumps({"kind": "List", "items": cluster.objects}))
    queue["spec"]["resourceGroups"][0]["flavors"][0]["resources"][0]["nominalQuota"] = 8
    changed = {**queue, "metadata": {"name": "q"}, "status": {}}
    (tmp_path / "change.json").write_text(json.dumps(changed))

    def longest_waits(*arguments):
        common = ["--from-file", str(tmp_path / "cluster.json"), "--from", format_time(NOW - 10_000), "-o", "json"]
        result = CliRunner().invoke(replay, [*common, *arguments], catch_exceptions=False)
        return [(row["scenario"], row["wait_p95_seconds"]) for row in json.loads(result.stdout)["rows"]]

    today = [("recorded", 1001), ("unchanged", 1001)]
    assert longest_waits() == today
    assert longest_waits("-f", str(tmp_path / "change.json"), "-n", "q") == [*today, ("changed", 0)]
    several = longest_waits("--cluster-queue", "q", "--nominal-quota", "7,8")
    assert several == [*today, ("changed", 1001), ("changed", 0)]


def test_its_range_may_be_relative():
    def jobs(start, end):
        done = run_cli("replay", "--from", start, "--to", end, "-o", "json", *recordings.file_arguments("gpus-v0.19.2"))
        assert done.returncode == 0, done.stderr
        return sum(row["jobs"] for row in json.loads(done.stdout)["rows"] if row["scenario"] == "recorded")

    assert jobs("now-7d", "now") > jobs("now-7d", "now-1d") == 0
