"""The flags that several commands share. Each has a KUEUE_BOARD_* variable."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args

import click

from ..model.errors import MalformedError, excerpt
from ..model.release import Release
from ..model.times import parse_time

Command = TypeVar("Command", bound=Callable[..., Any])
NodeCapacity = Literal["auto", "always", "never"]

TOKEN_VARIABLE = "KUEUE_BOARD_TOKEN"
PATH_OR_DASH = click.Path(path_type=Path, allow_dash=True)
_NAMESPACE = re.compile(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")
_OBJECT_NAME = re.compile(r"[a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?")


@dataclass(frozen=True)
class Origin:
    """Where the objects come from, and how they are read.

    The defaults repeat those of the sources and the analysis, so that `--help` needs neither. A test compares them.
    """

    kubeconfig: str | None = None
    context: str | None = None
    namespaces: frozenset[str] | None = None
    from_file: tuple[Path, ...] = ()
    now: int | None = None
    user_label: tuple[str, ...] = ("user",)
    gpu_resources: tuple[str, ...] = ("*/gpu", "gpu.intel.com/i915", "gpu.intel.com/xe")
    node_capacity: NodeCapacity = "auto"
    kueue_namespace: str = "kueue-system"
    kueue_config_map: str = "kueue-manager-config"
    kueue_version: Release | None = None
    history: str | None = None

    def __post_init__(self) -> None:
        if self.now is not None and not self.from_file:
            raise click.UsageError("--now is only for --from-file: a cluster is read at the present time")


class _Option(click.Option):
    """An option that ignores KUEUE_BOARD_PORT=tcp://…, which Kubernetes sets beside a Service of our name."""

    def resolve_envvar_value(self, ctx: click.Context) -> str | None:
        value = super().resolve_envvar_value(ctx)
        if self.name == "port" and value and value.startswith("tcp://"):
            return None
        return value


def option(*names: str, **settings: Any) -> Callable[[Command], Command]:
    """Declare a flag as `click.option` does, with the variable that is named after it."""
    long_name = next(name for name in names if name.startswith("--"))
    suffix = long_name.removeprefix("--").upper().replace("-", "_")
    return click.option(*names, cls=_Option, envvar=f"KUEUE_BOARD_{suffix}", **settings)


def output_option(*formats: str) -> Callable[[Command], Command]:
    """Declare `-o`. The first format is the default."""
    return option("-o", "--output", type=click.Choice(formats), default=formats[0], show_default=True)


def together(*decorators: Callable[[Any], Any]) -> Callable[[Command], Command]:
    """Return one decorator that declares all these flags, in this order."""

    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def given(**flags: str | None) -> dict[str, str]:
    """Return the flags that have a value, as parameters of a table."""
    return {name: value for name, value in flags.items() if value is not None}


def comma_list(_context: click.Context, _parameter: click.Parameter, value: str | None) -> tuple[str, ...]:
    """Split a flag's value at its commas, and drop spaces and empty items."""
    items = (item.strip() for item in (value or "").split(","))
    return tuple(item for item in items if item)


def _namespaces(context: click.Context, parameter: click.Parameter, value: str | None) -> frozenset[str] | None:
    names = comma_list(context, parameter, value)
    for name in names:
        if not _NAMESPACE.fullmatch(name):
            raise click.BadParameter(f"{excerpt(name)} is not the name of a namespace")
    return frozenset(names) or None


def _name_of(kind: str, pattern: re.Pattern[str]) -> Callable[[click.Context, click.Parameter, str], str]:
    """Return a callback that refuses a value which cannot be the name of an object of this kind."""

    def check(_context: click.Context, _parameter: click.Parameter, value: str) -> str:
        if not pattern.fullmatch(value):
            raise click.BadParameter(f"{excerpt(value)} is not the name of a {kind}")
        return value

    return check


def _history(_context: click.Context, _parameter: click.Parameter, value: str | None) -> str | None:
    """Return `none`, a PostgreSQL URL or an absolute path. An error does not quote it, since it may hold a password."""
    value = (value or "").strip()
    if not value or value == "none" or value.startswith(("postgres://", "postgresql://", "postgresql+psycopg://")):
        return value or None
    if "://" in value or "password=" in value:
        raise click.BadParameter("give a file's path, a URL that begins with postgresql://, or none")
    return os.path.abspath(os.path.expanduser(value))  # noqa: PTH100, PTH111 (pathlib's raises, and keeps `..`)


def _time(_context: click.Context, _parameter: click.Parameter, value: str | None) -> int | None:
    if not value:
        return None
    try:
        return parse_time(value)
    except MalformedError as error:
        raise click.BadParameter(str(error)) from None


def _release(_context: click.Context, _parameter: click.Parameter, value: str | None) -> Release | None:
    if not value:
        return None
    from ..model.release_evidence import parse_release

    try:
        return parse_release(value)
    except MalformedError as error:
        raise click.BadParameter(str(error)) from None


cluster_options: Callable[[Any], Any] = together(
    option("--kubeconfig", metavar="FILE", help="The kubeconfig. Default: as kubectl, or the Pod's own account."),
    option("--context", metavar="NAME", help="The kubeconfig's context."),
    option("--namespaces", metavar="A,B", callback=_namespaces, help="Read only these namespaces."),
    option(
        "--node-capacity",
        type=click.Choice(get_args(NodeCapacity)),
        default=Origin.node_capacity,
        show_default=True,
        help="Read Nodes' capacity and all Pods' requests. auto: Pods only for a topology or an extended resource.",
    ),
    option(
        "--kueue-namespace",
        metavar="NAME",
        default=Origin.kueue_namespace,
        show_default=True,
        callback=_name_of("namespace", _NAMESPACE),
        help="The namespace of Kueue's ConfigMap in a cluster.",
    ),
    option(
        "--kueue-config-map",
        metavar="NAME",
        default=Origin.kueue_config_map,
        show_default=True,
        callback=_name_of("ConfigMap", _OBJECT_NAME),
        help="The ConfigMap with Kueue's configuration. No other is read.",
    ),
    option(
        "--kueue-version",
        metavar="0.19.2",
        callback=_release,
        help="Kueue's release. Default: what its Pods, its ConfigMap or its API show.",
    ),
)
origin_options: Callable[[Any], Any] = together(
    cluster_options,
    option(
        "--from-file",
        type=PATH_OR_DASH,
        multiple=True,
        help="Read saved objects, a folder of them, or - for standard input. It repeats.",
    ),
    option("--now", metavar="TIME", callback=_time, help="With files, the clock. Default: the newest time in them."),
    option(
        "--user-label",
        metavar="KEY,KEY",
        default=",".join(Origin.user_label),
        show_default=True,
        callback=comma_list,
        help="The label or annotation that fills the user column.",
    ),
    option(
        "--gpu-resources",
        metavar="A,B",
        default=",".join(Origin.gpu_resources),
        show_default=True,
        callback=comma_list,
        help="The resources that the gpu column adds up; * matches anything.",
    ),
    option(
        "--history",
        metavar="PATH|URL|none",
        callback=_history,
        help="A cluster's record of past runs: SQLite or PostgreSQL. Default: a file in your state folder.",
    ),
)
client_options: Callable[[Any], Any] = together(
    origin_options,
    option("--url", help=f"Ask a running service, with the token in {TOKEN_VARIABLE}."),
    option(
        "--use-kubeconfig-token",
        is_flag=True,
        help="With --url: send the kubeconfig's token, which also opens your cluster. Only over HTTPS or to loopback.",
    ),
    option("--ca-file", metavar="FILE", help="With --url: the certificate authority to trust."),
)
all_namespaces_and_watch: Callable[[Any], Any] = together(
    option("-A", "--all-namespaces", is_flag=True, help="Every namespace, whatever -n or the context says."),
    option("-w", "--watch", is_flag=True, help="Keep running, and print what changes."),
)
