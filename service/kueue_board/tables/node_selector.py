"""Choosing Nodes by a parameter that holds a label selector."""

from ..model import kinds
from ..model.errors import MalformedError, excerpt
from ..model.nodes import Node
from ..model.selector_text import parse_selector
from ..model.selectors import matches
from ..model.view import View
from ..scheduler.domains import HOSTNAME
from ..wording.units import did_you_mean
from .errors import BadQueryError


def selected_nodes(view: View, parameter: str, text: str) -> list[Node]:
    """Return the Nodes that a selector matches, in order of name."""
    try:
        selector = parse_selector(text)
    except MalformedError as error:
        raise BadQueryError(f"{parameter}: {error}") from None
    nodes = [node for node in view.all(kinds.NODES) if matches(selector, node.labels)]
    return sorted(nodes, key=lambda node: node.name)


def no_node_matches(view: View, text: str) -> str:
    """Return a sentence for a valid selector that matches nothing, with what may have been meant."""
    sentence = f"No Node matches {excerpt(text)}."
    named = view.of(kinds.NODES).get(text)
    if named and HOSTNAME in named.labels:
        return f"{sentence} For the Node of that name, give {HOSTNAME}={named.labels[HOSTNAME]}."
    keys = {key for node in view.all(kinds.NODES) for key in node.labels}
    for requirement in parse_selector(text):
        if requirement.key not in keys:
            return f"{sentence} None has the label {excerpt(requirement.key)}.{did_you_mean(requirement.key, keys)}"
    return sentence
