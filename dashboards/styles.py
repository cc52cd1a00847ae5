"""What the colours mean, as Grafana field properties.

Red is a fault that needs a person; orange is held back; yellow waits its turn; blue is on its way; green is fine.
"""

from collections.abc import Mapping

from dashboards import Json

NEEDS_A_PERSON, HELD, WAITING, ON_ITS_WAY, FINE, PLAIN = "red", "orange", "yellow", "blue", "green", "text"
BORROWING = "purple"

# Shades of one meaning differ so that the reasons can be told apart when they are stacked in a graph.
REASON_COLOURS = {
    "NotFound": PLAIN,
    "NotQueued": "red",
    "Deactivated": "semi-dark-orange",
    "LocalQueueMissing": "light-red",
    "LocalQueueStopped": "semi-dark-orange",
    "ClusterQueueMissing": "light-red",
    "ClusterQueueStopped": "semi-dark-orange",
    "ClusterQueueInactive": "red",
    "Gated": "light-orange",
    "Backoff": "super-light-orange",
    "NamespaceNotAllowed": "super-light-red",
    "InvalidRequest": "light-red",
    "ResourceNotCovered": "red",
    "NoMatchingFlavor": "light-red",
    "ExceedsMaxQuota": "red",
    "WaitingForPreemptedWorkloads": "super-light-blue",
    "WaitingForPodsReady": "super-light-yellow",
    "BlockedByHead": "orange",
    "WaitingForQuota": "yellow",
    "TopologyPlacementFailed": "dark-yellow",
    "PendingEvaluation": "blue",
    "UnsatisfiedAdmissionChecks": "light-blue",
    "PodsNotCreated": "light-red",
    "PodsUnschedulable": "red",
    "PodsStarting": "blue",
    "Running": "green",
    "Evicting": "orange",
    "Admitted": "light-green",
    "Finished": PLAIN,
    "Unknown": "#8e8e9e",
}


def override(matcher: str, option: str, properties: Json) -> Json:
    return {
        "matcher": {"id": matcher, "options": option},
        "properties": [{"id": name, "value": value} for name, value in properties.items()],
    }


def fixed(colour: str) -> Json:
    return {"mode": "fixed", "fixedColor": colour}


def steps(base: str, *rest: tuple[float, str]) -> Json:
    """Colours a number: `base`, and from each value upwards its colour."""
    ladder = [{"value": value, "color": colour} for value, colour in [(None, base), *rest]]
    return {"color": {"mode": "thresholds"}, "thresholds": {"mode": "absolute", "steps": ladder}}


def by_value(colours: Mapping[str, str], words: Mapping[str, str] | None = None) -> Json:
    """Colours a string or boolean by its value, and shows `words` in its place."""
    options = {
        value: {"color": colour} | ({"text": words[value]} if words else {}) for value, colour in colours.items()
    }
    return steps(PLAIN) | {"mappings": [{"type": "value", "options": options}]}


def yes_no(yes: str, no: str) -> Json:
    return by_value({"true": yes, "false": no}, {"true": "Yes", "false": "No"})


def above_zero(colour: str) -> Json:
    return steps(PLAIN, (1e-9, colour))


def stat_options(size: int, *, named: bool) -> Json:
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
HIDDEN = {"custom.hideFrom.viz": True, "custom.hidden": True}
INSPECTABLE = {"custom.inspect": True}

REASON = by_value(REASON_COLOURS)
WAIT = steps(PLAIN, (3600, WAITING), (6 * 3600, HELD)) | {"decimals": 1}
ESTIMATE = {"decimals": 1}
# A full queue is no fault, so it is never red. Purple is above nominal quota, that is, borrowing.
UTILIZATION = steps(FINE, (0.8, WAITING), (1.0001, BORROWING)) | {"min": 0, "max": 1, "decimals": 0}
GAUGE = {"custom.cellOptions": {"type": "gauge", "mode": "basic", "valueDisplayMode": "text"}}
