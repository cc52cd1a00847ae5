"""Generates the Grafana dashboards in dashboards/json from the service's table declarations."""

from pathlib import Path
from typing import Any

Json = dict[str, Any]

JSON_FOLDER = Path(__file__).parent / "json"
