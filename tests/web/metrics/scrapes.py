"""Scrapes of a Scene in this process, and ways to read them."""

import asyncio
from collections import defaultdict

import httpx
from prometheus_client.parser import text_string_to_metric_families

from kueue_board.diagnosis.cache.totals import DEFAULT_GPU_RESOURCES
from kueue_board.engine import Engine
from kueue_board.web.app import create_app
from kueue_board.web.auth import Open
from kueue_board.web.context import AppContext
from kueue_board.web.metrics.family import PREFIX


class Scrape:
    def __init__(self, text):
        self.text = text
        self.samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]

    def sums(self, name, by="", **matching):
        """As PromQL's `sum by`. The key is a label's value, or a tuple of several."""
        sums = defaultdict(float)
        for sample in self.samples:
            if sample.name == PREFIX + name and matching.items() <= sample.labels.items():
                key = tuple(sample.labels[label] for label in by.split())
                sums[key[0] if len(key) == 1 else key] += sample.value
        return dict(sums)

    def total(self, name, **matching):
        """None where there is no such series."""
        return self.sums(name, **matching).get(())


class Replica:
    """The whole app over a scene's board. Set `engine.cluster` to move it on."""

    def __init__(self, scene):
        self.engine = Engine(lambda: scene.state.view, DEFAULT_GPU_RESOURCES)
        self.engine.ready = True
        self.app = create_app(AppContext(self.engine, Open()))

    def get(self, path, **headers):
        async def get():
            async with httpx.AsyncClient(transport=httpx.ASGITransport(self.app), base_url="http://localhost") as http:
                return await http.get(path, headers=headers)

        return asyncio.run(get())

    def scrape(self):
        return Scrape(self.get("/metrics").raise_for_status().text)


def scrape(scene):
    return Replica(scene).scrape()
