"""Names as kubectl prints and takes them: `job.batch/train`, `jobs/train`."""

from . import kinds

_UNWATCHED = ("Deployment", "StatefulSet", "CronJob", "PodGroup")
_KINDS = {
    **{form.lower(): name for name in _UNWATCHED for form in (name, f"{name}s")},
    **{form.lower(): kind.name for kind in kinds.WATCHED for form in (kind.name, kind.plural)},
}


def split_kind(text: str) -> tuple[str | None, str]:
    """The kind, and the name. Text that does not begin with a known kind, such as `nvidia.com/gpu`, stays whole."""
    prefix, _, name = text.partition("/")
    kind = _KINDS.get(prefix.partition(".")[0].lower())
    return (kind, name) if kind and name else (None, text)
