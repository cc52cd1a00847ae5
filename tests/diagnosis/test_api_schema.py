"""`check` refuses a manifest where kube-apiserver 1.34 with Kueue 0.19.2 and its webhooks did."""

import json
import re

import pytest

from kueue_board.diagnosis.admin.problems import find_problems
from kueue_board.model.api_schema import refusals
from kueue_board.model.steps import finish
from kueue_board.sources.files.documents import objects_in
from kueue_board.tables.errors import BadQueryError
from tests.support.scenes import Scene
from tests.support.setup_changes import VERDICTS, changes, sound_objects, title

SOUND = {title(item): item for item in sound_objects()}
QUEUE = "v1beta2 ClusterQueue new"
STRICTER = re.compile(
    # Kueue's webhook rewrites these in a ClusterQueue that is created, but not in one that is changed.
    r".* ClusterQueue .*((Limit|weight) fraction|\.0 null)"
    r"|v1beta1 ClusterQueue .*(Strategy|whenCan\w+|Queue|policy|Scope|\.0|name) empty"
    r"|v1beta1 ClusterQueue .*(admissionMode|admissionChecks\.0\.name) (removed|null)"
    # The API server stores these, though they are beyond 32 bits or below 0.
    r"|.* huge|.* LocalQueue .*weight negative"
)
"""The mistakes that are errors though that API server accepted them."""


def is_refused(item):
    if refusals(item):
        return True
    problems = finish(find_problems(Scene(item).state))
    return any(problem.code in ("InvalidSpec", "Unreadable") for problem in problems)


def with_changed(name, changed):
    return Scene(*(SOUND | {name: changed}).values())


def edited(name=QUEUE, metadata=(), **spec):
    item = SOUND[name]
    return {**item, "metadata": {**item["metadata"], **dict(metadata)}, "spec": {**item["spec"], **spec}}


def invalid(scene):
    return [
        f"{row['severity']}: {row['summary']} {row['action']}" for row in scene.rows("problems", code="InvalidSpec")
    ]


def test_the_sound_setup_has_no_error():
    assert Scene(*SOUND.values()).rows("problems", severity="error") == []


@pytest.mark.parametrize("name", SOUND)
def test_each_mistake_gets_the_verdict_of_a_real_api_server(name):
    recorded = json.loads(VERDICTS.read_text())[name]
    accepted = {
        f"{place} {mistake}" for place, mistakes in recorded["accepted"].items() for mistake in mistakes.split()
    }
    tried = dict(changes(SOUND[name]))
    assert len(tried) == recorded["tried"]
    passed = {mistake for mistake, changed in tried.items() if not is_refused(changed)}
    assert passed - accepted == set()
    assert [mistake for mistake in accepted - passed if not STRICTER.fullmatch(f"{name} {mistake}")] == []


@pytest.mark.parametrize("name", SOUND)
def test_each_misspelt_field_is_an_error_that_names_the_field_that_was_meant(name):
    accepted = json.loads(VERDICTS.read_text())[name]["accepted"]
    for mistake, changed in changes(SOUND[name]):
        place, _, sort = mistake.rpartition(" ")
        if sort == "misspelt" and sort not in accepted.get(place, ""):
            errors = Scene(changed, SOUND["v1beta2 Topology new"] | {"metadata": {"name": "other"}}).rows(
                "problems", code="InvalidSpec", severity="error"
            )
            assert any(place.rpartition(".")[2] in row["action"] for row in errors), (mistake, errors)


@pytest.mark.parametrize(
    ("changed", "words"),
    [
        (edited(preemption={"reclaimWithinCohort": "Always"}), "reclaimWithinCohort cannot be 'Always'. Use one of"),
        (edited(stopPolicy="hold"), "Did you mean Hold?"),
        (edited(cohort="new"), "spec.cohort is not a field in this apiVersion. Write cohortName."),
        (edited(withinClusterQueue="Never"), "Move it under preemption."),
        (edited() | {"kind": "ClusterQeue"}, "Did you mean ClusterQueue?"),
        (edited() | {"apiVersion": "kueue.k8s.io/v1beta2"}, "apiVersion cannot be"),
        (edited() | {"apiVersion": "kueue.x-k8s.io/v1"}, "apiVersion cannot be"),
    ],
)
def test_a_refusal_says_what_to_write_in_check_and_in_what_if(changed, words):
    (problem,) = invalid(with_changed(QUEUE, changed))
    assert problem.startswith("error")
    assert words in problem
    with pytest.raises(BadQueryError, match=words):
        Scene(*SOUND.values()).table("what-if", objects=json.dumps([changed]))


@pytest.mark.parametrize(
    ("spec", "refused"),
    [
        ("Cohort\nspec: {fairSharing: {weight: 0.5}}", True),
        ("Cohort\nspec: {fairSharing: {weight: '0.5'}}", False),
        ("Cohort\nspec: {fairSharing: {weight: 2.0}}", False),
        ("Cohort\nspec: {fairSharing: {weight: 1_000}}", False),
        ("ResourceFlavor\nspec: {nodeLabels: {a: off}}", True),
        ("ResourceFlavor\nspec: {nodeLabels: {a: 12.0}}", True),
        ("ResourceFlavor\nspec: {nodeLabels: {a: 2026-01-01}}", False),
    ],
)
def test_yaml_without_quotes_has_the_type_that_kubectl_gives_it(spec, refused):
    (item,) = objects_in(f"apiVersion: kueue.x-k8s.io/v1beta2\nmetadata: {{name: a}}\nkind: {spec}")
    assert bool(refusals(item)) is refused


def test_a_saved_object_may_be_of_a_newer_release_but_not_misspelt():
    saved = {"uid": "1"}
    newer = edited(metadata=saved, quotaSchedule={"nights": 2})
    assert invalid(with_changed(QUEUE, newer)) == []
    warning = Scene(*SOUND.values()).table("what-if", objects=json.dumps([newer]))["meta"]["warning"]
    assert "spec.quotaSchedule" in warning

    (problem,) = invalid(with_changed(QUEUE, edited(metadata=saved, queueingStrategy="Random")))
    assert problem.startswith("warning")
    (problem,) = invalid(with_changed(QUEUE, edited(metadata=saved, preemption={"reclaimWithinCohrt": "Any"})))
    assert problem.startswith("error")
