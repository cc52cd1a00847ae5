"""Opens a dashboard as Grafana would: resolves its variables in order, then fills them into its queries."""

import re
from collections.abc import Mapping, Sequence

import httpx

from tests.support import infinity
from tests.support.infinity import Json

_REFERENCE = re.compile(r"\$\{(\w+)(?::(\w+))?\}|\$([a-z_]\w*)")


class Viewer:
    """`choices` stands for the `var-` parameters of the dashboard's address. Other variables keep their defaults.

    `span` is the time range, in seconds since 1970. Unless given, it holds every recording.
    """

    def __init__(
        self,
        dashboard: Json,
        client: httpx.Client,
        choices: Mapping[str, Sequence[str]],
        span: tuple[float, float] = (0, 2**32),
    ) -> None:
        self._client = client
        start, end = map(int, span)
        step = max(1, (end - start) // 2000)
        self._built_in = {"__from": start * 1000, "__to": end * 1000, "__range": f"{end - start}s"}
        self._built_in |= {"__interval": f"{step}s", "__interval_ms": step * 1000}
        self.options: dict[str, list[str]] = {}
        self.values: dict[str, list[str]] = {}
        for variable in dashboard["templating"]["list"]:
            name = variable["name"]
            if variable.get("datasource", {}).get("type") == infinity.PLUGIN:
                fields = {field.name: field for field in self.run(variable["query"]["infinityQuery"])}
                self.options[name] = sorted({value or "" for value in fields["__value"].values})
            self.values[name] = list(choices.get(name) or [self._default(variable)])

    def run(self, target: Json) -> list[infinity.Field]:
        return infinity.run(target, self._client, self.interpolate)

    def interpolate(self, text: str) -> str:
        return _REFERENCE.sub(self._expand, text)

    def _default(self, variable: Json) -> str:
        first_option = next(iter(self.options.get(variable["name"], [])), "")
        return str(variable.get("allValue") or variable.get("current", {}).get("value", first_option))

    def _expand(self, reference: re.Match[str]) -> str:
        name, style = reference[1] or reference[3], reference[2]
        if name in self._built_in:
            return str(self._built_in[name])
        if name not in self.values:
            raise infinity.ContractError(f"{reference[0]} names no variable that is declared before it")
        if style not in (None, "csv"):
            raise infinity.ContractError(f"the model of Grafana does not cover the format of {reference[0]}")
        # Only PromQL leaves the format out, and there Grafana writes a choice of several as a regular expression.
        return ("," if style else "|").join(self.values[name])
