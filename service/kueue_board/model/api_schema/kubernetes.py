"""The parts of Kueue's objects that Kubernetes defines: names, labels, selectors, taints and tolerations."""

from ..fields import Json
from .values import Anything, Fields, Integer, ListOf, MapOf, OneOf, Required, Rule, Syntax, Text

_DNS_LABEL = r"(?!-)[a-z0-9-]+(?<!-)"
_DNS_SUBDOMAIN = rf"{_DNS_LABEL}(\.{_DNS_LABEL})*"
_LABEL_WORD = r"(?![_.-])[A-Za-z0-9_.-]{1,63}(?<![_.-])"
_ENDS = "with a letter or a digit at each end"
_EFFECTS = ("NoSchedule", "PreferNoSchedule", "NoExecute")
_TIME = r"\d{4}-\d\d-\d\d[Tt]\d\d:\d\d:\d\d(\.\d+)?([Zz]|[+-]\d\d:\d\d)"

NAME = Text(253, Syntax(_DNS_SUBDOMAIN, f"lower-case letters, digits, '-' and '.', {_ENDS}"))
SHORT_NAME = Text(63, Syntax(_DNS_LABEL, f"lower-case letters, digits and '-', {_ENDS}"))
KIND = Text(63, Syntax(r"[A-Za-z][A-Za-z0-9-]*(?<!-)", "the name of a kind"))
LABEL_KEY = Text(317, Syntax(rf"({_DNS_SUBDOMAIN}/)?{_LABEL_WORD}", "a name such as pool or example.com/pool"))
LABEL_VALUE = Text(63, Syntax(rf"({_LABEL_WORD})?", f"letters, digits, '-', '_' and '.', {_ENDS}"))
NODE_LABEL_SYNTAX = Syntax(
    rf"({_DNS_SUBDOMAIN}/)?(?![_.-])[A-Za-z0-9_.-]+(?<![_.-])", "a name such as example.com/rack"
)
"""That of a label's key, without the limit on its last part."""
LABELS = MapOf(LABEL_KEY, LABEL_VALUE)

_ANNOTATION_KEY = Text(317, Syntax(rf"(?i)({_DNS_SUBDOMAIN}/)?{_LABEL_WORD}", "a name such as example.com/owner"))
_SET_BY_THE_SERVER = (
    "uid",
    "resourceVersion",
    "generation",
    "selfLink",
    "creationTimestamp",
    "deletionTimestamp",
    "deletionGracePeriodSeconds",
    "managedFields",
)
METADATA = Fields(
    Rule(lambda meta: not meta.get("name") and not meta.get("generateName"), "has no name", "Add one."),
    name=NAME,
    generateName=Text(),
    namespace=Text(),  # The API server drops that of a cluster-scoped object.
    labels=LABELS,
    annotations=MapOf(_ANNOTATION_KEY, Text()),
    finalizers=ListOf(Text()),
    ownerReferences=ListOf(Anything()),
    **dict.fromkeys(_SET_BY_THE_SERVER, Anything()),
)
NAMESPACED_METADATA = METADATA.but(
    namespace=Text(63, Syntax(f"({_DNS_LABEL})?", f"lower-case letters, digits and '-', {_ENDS}"))
)


def _values_contradict_operator(requirement: Json) -> bool:
    compares_values = requirement["operator"] in ("In", "NotIn")
    return compares_values != bool(requirement.get("values"))


_REQUIREMENT = Fields(
    Rule(
        _values_contradict_operator,
        "has values that do not suit its operator",
        "Give values with In and NotIn, and none with Exists and DoesNotExist.",
    ),
    key=Required(LABEL_KEY),
    operator=Required(OneOf("In", "NotIn", "Exists", "DoesNotExist")),
    values=ListOf(LABEL_VALUE),
)
LABEL_SELECTOR = Fields(matchLabels=LABELS, matchExpressions=ListOf(_REQUIREMENT))

TAINT = Fields(
    key=Required(LABEL_KEY),
    value=LABEL_VALUE,
    effect=Required(OneOf(*_EFFECTS)),
    timeAdded=Text(syntax=Syntax(_TIME, "a time such as 2026-01-31T09:00:00Z")),
)
TOLERATION = Fields(
    Rule(
        lambda toleration: "key" not in toleration and toleration.get("operator") != "Exists",
        "has no key",
        "Add one, or set operator to Exists.",
    ),
    Rule(
        lambda toleration: toleration.get("operator") == "Exists" and "value" in toleration,
        "has a value, and its operator is Exists",
        "Remove the value, or set operator to Equal.",
    ),
    Rule(
        lambda toleration: "tolerationSeconds" in toleration and toleration.get("effect") != "NoExecute",
        "has tolerationSeconds, and its effect is not NoExecute",
        "Remove tolerationSeconds, or set that effect.",
    ),
    key=Text(317, Syntax(rf"(({_DNS_SUBDOMAIN}/)?{_LABEL_WORD})?", "a name such as pool or example.com/pool")),
    operator=OneOf("Equal", "Exists"),
    value=Text(),
    effect=OneOf(*_EFFECTS),
    tolerationSeconds=Integer(64),
)
