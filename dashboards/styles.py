"""What the colours mean, as Grafana field properties.

A code has the colour of its tone, as on the site and in the terminal. Orange, blue and purple are for amounts.
"""

from collections.abc import Mapping
from itertools import cycle

from dashboards import Json
from kueue_board.diagnosis.reasons.codes import REASONS, Tone

NEEDS_A_PERSON = "red"
HELD = "orange"
WAITING = "yellow"
ON_ITS_WAY = "blue"
FINE = "green"
PLAIN = "text"
BORROWING = "purple"

TONE_COLOURS: Mapping[Tone, str] = {"ok": FINE, "waiting": WAITING, "blocked": NEEDS_A_PERSON, "unknown": "#8e8e9e"}


def reason_shades() -> dict[str, str]:
    """Return a shade of its tone's colour for each reason, so that neighbours in a stacked graph differ."""
    shades = {tone: cycle(("", "super-light-", "dark-", "light-", "semi-dark-")) for tone in TONE_COLOURS}
    shades["unknown"] = cycle([""])  # Grafana has no shades of grey.
    return {reason: next(shades[info.tone]) + TONE_COLOURS[info.tone] for reason, info in REASONS.items()}


def override(matcher: str, option: str, properties: Json) -> Json:
    """Return an override that gives these properties to the fields that the matcher and its option select."""
    return {
        "matcher": {"id": matcher, "options": option},
        "properties": [{"id": name, "value": value} for name, value in properties.items()],
    }


def fixed(colour: str) -> Json:
    return {"mode": "fixed", "fixedColor": colour}


def steps(base: str, *rest: tuple[float, str]) -> Json:
    """Return a style that colours a number: `base`, and from each value upwards its colour."""
    thresholds = [{"value": value, "color": colour} for value, colour in [(None, base), *rest]]
    return {"color": {"mode": "thresholds"}, "thresholds": {"mode": "absolute", "steps": thresholds}}


def by_value(colours: Mapping[str, str], words: Mapping[str, str] | None = None) -> Json:
    """Return a style that colours a string or boolean by its value, and shows `words` in its place."""
    options = {}
    for value, colour in colours.items():
        options[value] = {"color": colour}
        if words:
            options[value]["text"] = words[value]
    return steps(PLAIN) | {"mappings": [{"type": "value", "options": options}]}


def yes_no(yes: str, no: str) -> Json:
    """Return a style that shows a boolean as Yes or No, in these colours."""
    style = by_value({"true": yes, "false": no}, {"true": "Yes", "false": "No"})
    # Grafana would colour a null as true.
    unknown = {"type": "special", "options": {"match": "null", "result": {"color": TONE_COLOURS["unknown"]}}}
    return style | {"mappings": [*style["mappings"], unknown]}


def above_zero(colour: str) -> Json:
    """Return a style that colours a number unless it is zero."""
    return steps(PLAIN, (1e-9, colour))


def in_place_of(least: float, most: float | None, text: str) -> Json:
    """Return a mapping that shows `text` for the numbers in a range."""
    return {"type": "range", "options": {"from": least, "to": most, "result": {"text": text}}}


def stat_options(size: int, *, named: bool) -> Json:
    """Return the options of a stat panel with type of this size. `named` puts each value under its name."""
    return {
        "reduceOptions": {"values": False, "calcs": ["last"], "fields": "/.*/"},
        "orientation": "vertical",
        "colorMode": "value",
        "graphMode": "none",
        "textMode": "value_and_name" if named else "value",
        "justifyMode": "center" if named else "auto",
        "wideLayout": not named,
        "text": {"titleSize": 14, "valueSize": size},
    }


COLOURED = {"custom.cellOptions": {"type": "color-text"}}
# Grafana moved both of these settings in version 12, so each is written in both places.
WRAPPED = {"custom.wrapText": True, "custom.cellOptions": {"type": "auto", "wrapText": True}}
WRAPPED_FROM_12 = {"custom.wrapText": True, "custom.cellOptions": {"type": "auto"}, "custom.inspect": True}
HIDDEN = {"custom.hideFrom.viz": True, "custom.hidden": True}

WAIT = steps(PLAIN, (3600, WAITING), (6 * 3600, HELD)) | {"decimals": 1}
HOURS = {"decimals": 0, "mappings": [in_place_of(1e-9, 0.5, "<1")]}
ESTIMATE = {"decimals": 1}
# A full queue is no fault, so it is never red. Purple is above nominal quota, that is, borrowing.
UTILIZATION = steps(FINE, (0.8, WAITING), (1.0001, BORROWING)) | {"min": 0, "max": 1, "decimals": 0}
FREE_GPUS = steps("#262a31", (1, "#27402d"), (2, "#2c5233"), (4, "#326638"), (8, "#3f8744"))
GAUGE = {"custom.cellOptions": {"type": "gauge", "mode": "basic", "valueDisplayMode": "text"}}
