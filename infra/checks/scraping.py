"""A real Prometheus that scrapes containers as the PodMonitor says, and the queries that it must be able to answer."""

import json
import re

import promql_parser
import yaml

from infra.checks.containers import client
from infra.checks.manifests import K8S, selects
from infra.processes import LOOPBACK, Process, free_port, listens

MONITORING = K8S / "components/monitoring"
RULES = yaml.safe_load((MONITORING / "rules.yaml").read_text())["spec"]
ALERTS = [rule for group in RULES["groups"] for rule in group["rules"]]


class Prometheus(Process):
    def __init__(self, folder, pod_monitor, containers):
        (endpoint,), self.port = pod_monitor["spec"]["podMetricsEndpoints"], free_port()
        chosen = [each for each in containers if selects(pod_monitor["spec"]["selector"], each.workload.labels)]
        job = {
            "job_name": "pod-monitor",
            "scrape_interval": "2s",
            "static_configs": [_target(each, endpoint["port"]) for each in chosen],
            "relabel_configs": [
                {re.sub("([A-Z])", r"_\1", key).lower(): value for key, value in step.items()}
                for step in endpoint["relabelings"]
            ],
        }
        (folder / "prometheus.yml").write_text(yaml.safe_dump({"scrape_configs": [job]}))
        super().__init__(["prometheus", f"--web.listen-address={LOOPBACK}:{self.port}"], folder / "prometheus.log")

    def query(self, expression):
        """Return the labels of each series."""
        self.wait_until(lambda: listens(self.port), "start of Prometheus")
        answer = client.get(f"http://{LOOPBACK}:{self.port}/api/v1/query", params={"query": expression})
        assert answer.is_success, f"{expression}: {answer.text}"
        return [series["metric"] for series in answer.json()["data"]["result"]]

    def unanswered(self):
        """Return the selectors of the dashboard and the rules that find no series, or none with a label in use."""
        faults = []
        for expression, text in _queries():
            self.query(expression)
            labels = {*re.findall(r"(?:\{\{|\$labels\.)(\w+)", text)}
            labels.update(*(names.split(", ") for names in re.findall(r"(?:by|on) \((.*?)\)", expression)))
            for selector in _selectors(promql_parser.parse(expression)):
                found = self.query(f"last_over_time({selector}[1h])")
                labels -= {name for series in found for name in series}
                faults += [selector] * (not found)
            faults += [f"{name} in {expression}" for name in labels]
        return faults


def _target(container, port):
    labels = {
        "__meta_kubernetes_pod_label_" + re.sub(r"\W", "_", name): value
        for name, value in container.workload.labels.items()
    }
    # The operator adds these two.
    labels |= {"namespace": "fieldcast", "pod": container.id}
    return {"targets": [container.url(port).removeprefix("http://")], "labels": labels}


def _queries():
    """Yield each expression, with the text that names its labels."""
    yield from ((rule["expr"], rule["annotations"]["summary"]) for rule in ALERTS)
    dashboard = (MONITORING / "fieldcast.json").read_text().replace("$namespace", "fieldcast").replace("$region", ".*")
    dashboard = json.loads(dashboard)
    for panel in dashboard["panels"]:
        yield from ((target["expr"], target["legendFormat"]) for target in panel.get("targets", []))
    for variable in dashboard["templating"]["list"]:
        if variable["type"] == "query":
            selector, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
            yield selector, "{{" + label


def _selectors(node):
    if isinstance(node := getattr(node, "vector_selector", node), promql_parser.VectorSelector):
        yield str(node)
    for part in (*getattr(node, "args", ()), *(getattr(node, name, None) for name in ("expr", "lhs", "rhs"))):
        if part is not None:
            yield from _selectors(part)
