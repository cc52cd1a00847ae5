"""Wording for the changes that would start a Job now."""

from ..diagnosis.options import Option
from .explanation import ScopedExplanation
from .preemption import victims_text
from .units import counted, flavor_names, listing, quantity

_MOST_OFFERED = 3
_TOPOLOGIES = {
    "preferred": "make its required topology a preferred one",
    "none": "drop its topology annotation",
    "unconstrained": "add the annotation kueue.x-k8s.io/podset-unconstrained-topology",
}


def _change(job: ScopedExplanation, option: Option) -> str:
    value = option.value or ""
    match option.change:
        case "pods":
            return f"ask for {counted(int(value), 'Pod')}{f' in pod set {option.pod_set}' if option.pod_set else ''}"
        case "local_queue":
            return f"use the LocalQueue {value}"
        case "priority_class":
            return f"use the priority class {value}"
        case "toleration":
            return f"tolerate {listing(value.split(','))}"
        case "node_selector":
            return "drop its node affinity" if value == "affinity" else f"drop the node selector {value}"
        case "topology":
            return _TOPOLOGIES.get(value, f"require the wider topology level {value}")
        case "policy":
            return f"set {value.replace('=', ': ')} on {job.queue_name}"
    by_flavor: dict[str, list[str]] = {}
    for pair, amount in option.nominal.items():
        by_flavor.setdefault(pair.flavor, []).append(quantity(pair.resource, amount))
    amounts = (f"{listing(each)} in {flavor_names([flavor])}" for flavor, each in by_flavor.items())
    return f"raise the nominal quota of {job.queue_name} to {', and '.join(amounts)}"


def _phrase(job: ScopedExplanation, option: Option) -> str:
    victims = f" (which preempts {victims_text(job, option.prediction)})" if option.prediction.victims else ""
    return _change(job, option) + victims


def option_detail(job: ScopedExplanation, option: Option) -> str:
    if option.value is None:
        return "Not tried to the end: that takes more work than one answer may."
    phrase = _phrase(job, option)
    warning = "" if option.has_nodes else " Kueue would admit it, but the present Nodes could not hold its Pods."
    return f"{phrase[0].upper()}{phrase[1:]}.{warning}"


def offers(job: ScopedExplanation) -> str:
    """To follow the advice of its reason."""
    text = ""
    for who, opening in (("user", "To start now,"), ("administrator", "An administrator can start it now:")):
        phrases = [_phrase(job, each) for each in job.options if each.who == who and each.value and each.has_nodes]
        text += f" {opening} {', or '.join(phrases[:_MOST_OFFERED])}." if phrases else ""
    return text
