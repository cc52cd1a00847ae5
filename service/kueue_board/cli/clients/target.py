"""Whom a command asks, as its flags and variables say: a running service, a cluster or files."""

from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from ...model.errors import BoardError
from ..options import Origin
from ..process import set_up_logging
from . import Client

if TYPE_CHECKING:
    from ...sources.kube.credentials import Credentials
    from ..loading import OnDeleted


class Target:
    """The checked values of `client_options`. Making one also sets up the command's log."""

    def __init__(self, url: str | None, ca_file: str | None, use_kubeconfig_token: bool, **origin_options: Any) -> None:
        set_up_logging()
        self._origin = Origin(**origin_options)
        self._credentials: Credentials | None = None
        self._remote: Client | None = None

        context = click.get_current_context()
        if _url_is_outranked(context):
            url = None
        if url and self._origin.from_file:
            raise click.UsageError("give either --url or --from-file, not both")
        if self._origin.from_file and context.params.get("watch"):
            raise click.UsageError("--watch is for a cluster or --url: files do not change")
        if not url and _is_flag(context, "use_kubeconfig_token"):
            raise click.UsageError("--use-kubeconfig-token is only for --url")
        if url:
            from .remote import Remote

            credentials = self._find_credentials() if use_kubeconfig_token else None
            self._remote = Remote(url, ca_file, credentials)

    @property
    def reads_files(self) -> bool:
        return bool(self._origin.from_file)

    def context_namespace(self) -> str | None:
        """Return the namespace of the kubeconfig's context.

        It is None for files, and for a service that is asked without a kubeconfig: they are searched whole.
        """
        origin = self._origin
        if origin.from_file and not (origin.kubeconfig or origin.context):
            return None
        try:
            self._credentials = self._find_credentials()
        except BoardError:
            if self._remote and not origin.kubeconfig:
                return None
            raise
        return self._credentials.namespace

    def _find_credentials(self) -> "Credentials":
        from ...sources.kube.credentials import Credentials

        return Credentials(self._origin.kubeconfig, self._origin.context)

    def client(self, on_deleted: "OnDeleted | None" = None) -> Client:
        """Return the client. Only one that watches a cluster itself calls `on_deleted`."""
        if self._remote:
            return self._remote
        from .local import Local

        return Local(self._origin, self._credentials, on_deleted)


def _url_is_outranked(context: click.Context) -> bool:
    """Return whether the URL is only a variable, exported for everyday use, while a flag names another origin."""
    if context.get_parameter_source("url") is not ParameterSource.ENVIRONMENT:
        return False
    if _is_flag(context, "from_file"):
        return True
    return _is_flag(context, "kubeconfig") and not _is_flag(context, "use_kubeconfig_token")


def _is_flag(context: click.Context, name: str) -> bool:
    return context.get_parameter_source(name) is ParameterSource.COMMANDLINE
