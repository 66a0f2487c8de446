"""The alert rules and the dashboard, against a real Prometheus that scrapes a real agent."""

import asyncio
import json
import math
import re

import httpx
import numpy as np

from fabinspect.bundle import Bundle, locate
from fabinspect.client import Broker, ToolClient
from fabinspect.inspectors.film.demo import simulate
from tests.deploy.site import program, run
from tests.system.rig import PATIENCE_S, ROOT, free_port

RULES = ROOT / "deploy/prometheus/alerts.yml"
DASHBOARD = json.loads((ROOT / "deploy/grafana/dashboard.json").read_text())
VARIABLES = {"$tool": ".*", "$measure": "thickness_nm", "$__rate_interval": "1m", "$__range": "1h"}
MAX_LOTS = 50


def test_every_rule_fires_in_its_test(site):
    promtool, folder = program("promtool"), site.folder / "prometheus"

    run(promtool, "check", "config", folder / "prometheus.yml")
    run(promtool, "test", "rules", folder / "alerts.test.yml")

    tested = re.findall(r"- alertname: (\w+)", (folder / "alerts.test.yml").read_text())
    assert set(tested) == set(re.findall(r"- alert: (\w+)", RULES.read_text()))


def dashboard_queries():
    queries = [target["expr"] for panel in DASHBOARD["panels"] for target in panel.get("targets", [])]
    queries += [
        re.sub(r"label_values\((.*), (\w+)\)", r"count by (\2) (\1)", variable["query"])
        for variable in DASHBOARD["templating"]["list"]
        if variable["type"] == "query"
    ]
    return {re.sub(r"\$\w+", lambda name: VARIABLES[name[0]], query) for query in queries}


def rule_selectors():
    """A rule on a misspelt metric or label would pass its own test, and never fire."""
    return set(re.findall(r"\b(?:fabinspect|process)_\w+(?:\{.*?\})?|\bup\{.*?\}", RULES.read_text()))


async def test_every_panel_and_every_rule_finds_its_data(site):
    prometheus, port = program("prometheus"), free_port()
    site.edit("prometheus/prometheus.yml", {"15s": "500ms", "agent:8080": f"127.0.0.1:{site.agent.port}"})
    site.edit("agent.toml", {'"oxide-on-si"': '"oxide-on-si"\ncharts = { baseline_lots = 5 }'})
    site.start_broker()
    site.agent.start()
    site.start(
        prometheus,
        f"--config.file={site.folder}/prometheus/prometheus.yml",
        f"--storage.tsdb.path={site.folder}/series",
        f"--web.listen-address=127.0.0.1:{port}",
        "--log.level=warn",
        port=port,
    )
    bundle, rng = Bundle(locate("oxide-on-si")), np.random.default_rng(0)
    login = Broker(
        url=f"mqtts://localhost:{site.tools_port}",
        ca_file=site.secrets / "ca.crt",
        username="se-01",
        password={"file": site.secrets / "tools/se-01"},
    )

    async def has_data(query):
        answer = await http.get(f"http://127.0.0.1:{port}/api/v1/query", params={"query": query})
        series = answer.json()["data"]["result"] if answer.status_code == 200 else []
        return any(math.isfinite(float(one["value"][1])) for one in series)

    empty = dashboard_queries() | rule_selectors()
    async with (
        httpx.AsyncClient(trust_env=False) as http,
        ToolClient(login, "se-01", patience_s=PATIENCE_S) as tool,
    ):
        for lot in range(MAX_LOTS):
            for wafer in range(3):
                await tool.play(simulate(bundle, rng, faulty=False), lot=str(lot), wafer=str(wafer))
            if not (empty := {query for query in empty if not await has_data(query)}):
                break
            await asyncio.sleep(0.25)

    assert not empty
    run(program("promtool"), "check", "metrics", input=site.agent.http.get("/metrics").text)
