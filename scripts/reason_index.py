"""Write docs/reasons/README.md from the table of reasons and from each reason's page."""

import re
from pathlib import Path

from kueue_board.diagnosis.reasons.codes import REASONS, Reason

TARGET = Path(__file__).resolve().parent.parent / "docs/reasons/README.md"
_HEAD = """\
# Reasons

<!-- Written by `python -m scripts.reason_index`. Change the reasons' own pages, not this one. -->

`why` gives each Job one `reason`. The same code stands in the `workloads` and `jobs` tables and in the metrics. Where
several hold before admission, the first in this list wins, and `why-steps` shows the others.

A reason is worked out from the live objects. Kueue's own message is often absent or old, so it serves as evidence, and
stands word for word in `message`.

The terminal, the site and Grafana colour a reason by its tone: `ok` is green, `waiting` yellow, `blocked` red and
`unknown` grey. A Job that never starts cannot start as submitted, however much quota comes free. It has `never_starts`
set, and gets no start estimate.

`reason_since` is the time since which the reason has held, where the objects tell. For a reason that Kueue's message
confirms, it is the time of Kueue's first refusal. A Job that stays too long in a state that should pass keeps its
reason, and is also [stuck](../stuck.md).

| Reason | Stage | Tone | Never starts | Means | Who acts |
|---|---|---|---|---|---|
"""


def _row(reason: Reason) -> str:
    page, info = TARGET.with_name(f"{reason}.md"), REASONS[reason]
    if not (found := re.search(r"^In short: (.+)\. Who acts: (.+)\.$", page.read_text(), re.MULTILINE)):
        raise ValueError(f"{page} lacks the line 'In short: …. Who acts: ….'")
    cells = (f"[{reason}]({page.name})", f"`{info.stage}`", f"`{info.tone}`", "Yes" if info.never_starts else "")
    return f"| {' | '.join((*cells, *found.groups()))} |\n"


def render() -> str:
    return _HEAD + "".join(map(_row, Reason))


if __name__ == "__main__":
    TARGET.write_text(render())
