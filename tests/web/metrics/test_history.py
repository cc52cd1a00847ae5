"""The History dashboard's queries under promtool, with replicas that disagree."""

import re

import pytest
import yaml

from tests.support import tools
from tests.web.metrics.queries import panel_queries

BEFORE = {'pending_workloads{reason="WaitingForQuota",': 1, 'pending_oldest_wait_seconds{cluster_queue="gpus",': 900}
AFTER = {'pending_workloads{reason="WaitingForChecks",': 1, 'pending_oldest_wait_seconds{cluster_queue="gpus",': 30}


def replica(name, figures, stale, cluster="east"):
    return [
        {"series": f'kueue_board_{start}instance="{name}",cluster="{cluster}"}}', "values": str(value)}
        for start, value in {**figures, "stale{": stale}.items()
    ]


@pytest.mark.parametrize(
    ("series", "reasons", "longest"),
    [
        (replica("a", BEFORE, 1) + replica("b", AFTER, 0), ["WaitingForChecks"], 30),
        (replica("a", BEFORE, 1) + replica("b", BEFORE, 1), ["WaitingForQuota"], 900),
        (replica("a", BEFORE, 1) + replica("b", AFTER, 0, "west"), ["WaitingForChecks", "WaitingForQuota"], 900),
    ],
    ids=["one-stale", "both-stale", "another-cluster"],
)
def test_a_stale_replica_counts_only_where_none_is_current(series, reasons, longest, tmp_path):
    exprs = {query.owner: re.sub(r"\$\w+", ".*", query.expr) for query in panel_queries()}
    expected = {
        "Pending Workloads by reason": [{"labels": f'{{reason="{each}"}}', "value": 1} for each in reasons],
        "Longest wait by ClusterQueue": [{"labels": '{cluster_queue="gpus"}', "value": longest}],
    }
    checks = [{"expr": exprs[title], "eval_time": "0m", "exp_samples": each} for title, each in expected.items()]
    test = {"interval": "1m", "input_series": series, "promql_expr_test": checks}
    (tmp_path / "test.yaml").write_text(yaml.safe_dump({"tests": [test]}))
    done = tools.run("promtool", "test", "rules", tmp_path / "test.yaml", check=False)
    assert done.returncode == 0, done.stdout + done.stderr
