"""The tables about one Job share its explanation, and search for options only when they show them."""

from collections import Counter
from itertools import permutations

import pytest

from kueue_board.diagnosis.why import explanation
from kueue_board.diagnosis.why.options import OptionSearch
from kueue_board.forecast import Forecast
from kueue_board.model.memo import Memo
from kueue_board.model.steps import finish
from kueue_board.scope import EVERYTHING, Scope, ScopedState
from kueue_board.tables.catalog import dry_run, why
from kueue_board.tables.reply import ask, ask_in_steps
from tests.support.scenes import Scene, admitted, cluster_queue, flavor, local_queue, pick, pod_set, workload

JOB = {"namespace": "team", "job": "waits"}
DRY_RUN = {"namespace": "team", "pods": "4", "requests": "cpu=1"}
TENANT = Scope(frozenset({"team"}))


class Server:
    """Asks one state with one memo, as the engine does. Six of eight CPUs are held, and a Job waits for four."""

    def __init__(self):
        self.memo = Memo()
        self.scene = Scene(
            cluster_queue("cq", {"f": {"cpu": 8}}, used={"f": {"cpu": 6}}),
            flavor(),
            local_queue(),
            local_queue("cq", "second"),
            local_queue(namespace="other"),
            admitted("runs", {"cpu": 6}, namespace="other"),
            workload("waits", pod_set({"cpu": 1}, 4)),
        )

    def scoped(self, scope=EVERYTHING):
        return ScopedState(self.scene.state, Forecast(), scope, memo=self.memo)

    def rows(self, table, question, scope=EVERYTHING, **more):
        return ask(self.scoped(scope), table, {**question, **more}.items()).rows()


@pytest.fixture
def calls(monkeypatch):
    counts = Counter()

    def count(owner, name):
        original = getattr(owner, name)

        def counted(*arguments, **keywords):
            counts[name] += 1
            return original(*arguments, **keywords)

        monkeypatch.setattr(owner, name, counted)

    count(why, "find_subject")
    count(dry_run, "dry_run")
    count(explanation, "predict_in_steps")
    count(OptionSearch, "options")
    return counts


def test_the_tables_about_a_job_share_one_explanation(calls):
    server = Server()
    for table in ("why", "why-steps", "fit", "blockers", "options"):
        assert server.rows(table, JOB)
    assert calls == {"find_subject": 1, "predict_in_steps": 1, "options": 1}


def test_dry_run_and_options_share_one_dry_run_of_each_queue(calls):
    server = Server()
    assert len(server.rows("dry-run", DRY_RUN)) == 2
    assert server.rows("options", DRY_RUN)
    assert calls == {"dry_run": 2, "predict_in_steps": 2, "options": 2}


def test_a_tenant_is_not_given_an_administrators_explanation():
    server = Server()
    assert [row["blocker"] for row in server.rows("blockers", JOB)] == ["runs"]
    assert [row["blocker"] for row in server.rows("blockers", JOB, TENANT)] == [None]
    elsewhere = DRY_RUN | {"namespace": "other"}
    assert server.rows("dry-run", elsewhere)[0]["cluster_queue"] == "cq"
    assert not any(row["cluster_queue"] for row in server.rows("dry-run", elsewhere, TENANT))


@pytest.mark.parametrize(("table", "question"), [("why", JOB), ("dry-run", DRY_RUN)])
@pytest.mark.parametrize("use", [{"columns": "action"}, {"sort": "action"}, {"action": "Wait."}])
def test_options_are_searched_only_for_action_and_before_rows_are_worded(calls, table, question, use):
    server = Server()
    server.rows(table, question, columns="summary,outcome,would_preempt")
    assert calls["options"] == 0
    reply = ask(server.scoped(), table, {**question, "columns": "reason", **use}.items())
    searches = calls["options"]
    assert searches > 0
    reply.rows()
    assert calls["options"] == searches


@pytest.mark.parametrize("most_work", [100, 700, 1_200, 20_000])
def test_answers_do_not_depend_on_what_was_asked_first(monkeypatch, most_work):
    monkeypatch.setattr(dry_run, "MOST_WORK", most_work)
    questions = [("options", {}), ("dry-run", {}), ("dry-run", {"offset": "1"}), ("dry-run", {"columns": "outcome"})]
    alone = [Server().rows(table, DRY_RUN, **more) for table, more in questions]
    assert alone[2] == alone[1][1:]
    server = Server()
    for order in permutations(range(len(questions))):
        server.memo = Memo()
        for index in order:
            table, more = questions[index]
            assert server.rows(table, DRY_RUN, **more) == alone[index]


def test_a_search_pauses_and_another_request_in_the_pause_changes_no_answer(monkeypatch, calls):
    monkeypatch.setattr(explanation, "MOST_WORK", 700)
    alone = Server().rows("options", JOB)
    assert ("pods", "2") in [pick(row, "change value") for row in alone]
    calls.clear()

    server = Server()
    paused = ask_in_steps(server.scoped(), "options", JOB.items())
    while not calls["options"]:
        next(paused)
    next(paused)
    assert server.rows("options", JOB) == alone
    assert calls["options"] == 1
    assert finish(paused).rows() == alone
