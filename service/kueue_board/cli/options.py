"""The flags that several commands share. Each has a KUEUE_BOARD_* variable."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar, get_args

import click

from ..diagnosis.cache.totals import DEFAULT_GPU_RESOURCES
from ..model import config
from ..model.errors import MalformedError, excerpt
from ..model.store import ObjectKey
from ..model.times import parse_time
from ..sources.cluster import NodeCapacity, OptionalSources

Command = TypeVar("Command", bound=Callable[..., Any])
_NAMESPACE = re.compile(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")
_OBJECT_NAME = re.compile(r"[a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?")


class _Option(click.Option):
    def resolve_envvar_value(self, ctx: click.Context) -> str | None:
        value = super().resolve_envvar_value(ctx)
        # Kubernetes sets KUEUE_BOARD_PORT=tcp://… in every Pod beside a Service of our name.
        return None if value and self.name == "port" and value.startswith("tcp://") else value


def option(*names: str, **settings: Any) -> Callable[[Command], Command]:
    flag = next(name for name in names if name.startswith("--"))
    variable = f"KUEUE_BOARD_{flag[2:].upper().replace('-', '_')}"
    return click.option(*names, cls=_Option, envvar=variable, **settings)


def comma_list(_context: click.Context, _parameter: click.Parameter, value: str | None) -> tuple[str, ...]:
    return tuple(each for each in map(str.strip, (value or "").split(",")) if each)


def _namespaces(context: click.Context, parameter: click.Parameter, value: str | None) -> frozenset[str] | None:
    names = comma_list(context, parameter, value)
    if wrong := next((name for name in names if not _NAMESPACE.fullmatch(name)), None):
        raise click.BadParameter(f"{excerpt(wrong)} is not the name of a namespace")
    return frozenset(names) or None


def _name_of(kind: str, pattern: re.Pattern[str]) -> Callable[[click.Context, click.Parameter, str], str]:
    def check(_context: click.Context, _parameter: click.Parameter, value: str) -> str:
        if not pattern.fullmatch(value):
            raise click.BadParameter(f"{excerpt(value)} is not the name of a {kind}")
        return value

    return check


def _time(_context: click.Context, _parameter: click.Parameter, value: str | None) -> int | None:
    try:
        return parse_time(value) if value else None
    except MalformedError as error:
        raise click.BadParameter(str(error)) from None


def together(*decorators: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


@dataclass(frozen=True)
class Origin:
    """Where the objects come from, and how they are read."""

    kubeconfig: str | None = None
    context: str | None = None
    namespaces: frozenset[str] | None = None
    from_file: tuple[Path, ...] = ()
    now: int | None = None
    user_label: tuple[str, ...] = ("user",)
    gpu_resources: tuple[str, ...] = DEFAULT_GPU_RESOURCES
    node_capacity: NodeCapacity = "auto"
    kueue_namespace: str = config.DEFAULT_NAMESPACE
    kueue_config_map: str = config.DEFAULT_NAME

    @property
    def optional(self) -> OptionalSources:
        return OptionalSources(self.node_capacity, ObjectKey(self.kueue_namespace, self.kueue_config_map))

    def __post_init__(self) -> None:
        if self.now is not None and not self.from_file:
            raise click.UsageError("--now is only for --from-file: a cluster is read at the present time")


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
)
origin_options: Callable[[Any], Any] = together(
    cluster_options,
    option(
        "--from-file",
        type=click.Path(path_type=Path, allow_dash=True),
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
        default=",".join(DEFAULT_GPU_RESOURCES),
        show_default=True,
        callback=comma_list,
        help="The resources that the gpu column adds up; * matches anything.",
    ),
)
