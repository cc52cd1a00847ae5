"""The page `/replay`, on the demo's week."""

import urllib.request

import pytest


@pytest.mark.server
def test_it_plots_the_waits_against_several_quotas(serve):
    demo = serve(command="demo")
    query = "from=2000-01-01T00:00:00Z&cluster_queue=notebooks&resource=nvidia.com/gpu&nominal_quota=6,16"
    with urllib.request.urlopen(f"{demo.url}/replay?{query}", timeout=120) as response:
        page = response.read().decode()
    assert "Waits in notebooks against the quota" in page
    assert page.count("<circle") == 6
    assert page.count("(today)</text>") == 1
