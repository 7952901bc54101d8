"""examples/alerts.yml, by the real promtool, on the series that runs have written."""

import json

import pytest
import yaml
from checkout import CHECKOUT

RULES = CHECKOUT / "examples/alerts.yml"
NAMES = [rule["alert"] for rule in yaml.safe_load(RULES.read_text())["groups"][0]["rules"]]


def test_the_rules_are_valid_and_in_the_manual(promtool):
    promtool("check", "rules", RULES)
    assert [name for name in NAMES if f"`{name}`" not in (CHECKOUT / "docs/alerts.md").read_text()] == []


@pytest.fixture
def cluster(speaking, prom):
    cluster = speaking(metrics_file=str(prom))
    cluster.time = 0  # As in promtool.
    return cluster


@pytest.fixture
def expect(prom, promtool, tmp_path):
    """By time, how many of each alert fire if no run follows."""

    def check(firing):
        samples = (line.rsplit(" ", 1) for line in prom.read_text().splitlines() if line[0] != "#")
        cases = [
            {
                "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
                "eval_time": moment,
                "exp_samples": [{"labels": f'{{alertname="Gpufleet{name}"}}', "value": n} for name, n in found.items()],
            }
            for moment, found in firing.items()
        ]
        inputs = [{"series": name, "values": f"{value}+0x330"} for name, value in samples]
        test = {"interval": "5m", "input_series": inputs, "promql_expr_test": cases}
        path = tmp_path / "test.yml"
        path.write_text(json.dumps({"rule_files": [str(RULES)], "evaluation_interval": "5m", "tests": [test]}))
        promtool("test", "rules", path)

    return check


def test_a_healthy_cluster_is_quiet_until_its_sweep_is_overdue(cluster, expect):
    cluster.play("sweep")
    expect({"25h": {}, "27h": {"SweepOverdue": 1}})


def test_nodes_that_are_out(cluster, expect):
    cluster.set("n1", responding=False)
    cluster.close("n2", "drained")
    cluster.close("n3", "unhealthy")
    cluster.play("status")
    early = {"NodeUnhealthy": 1}
    later = {**early, "NodeDown": 1}
    expect({"25m": early, "175m": later, "185m": {**later, "NodeClosedTooLong": 1}})


def test_a_failing_check_is_critical_only_while_its_node_is_open(cluster, expect):
    cluster.faults = {"n1": "ecc", "n2": "ecc"}
    cluster.play("sweep", sweep_drain=True, max_unavailable=1, sweep_max_failing=2)
    lasting = {"NodeUnhealthy": 1, "CheckFailingInService": 1}
    expect({"10m": {**lasting, "RunFailed": 1}, "27h": {**lasting, "SweepOverdue": 1}})


def test_a_brake(cluster, expect):
    cluster.faults = dict.fromkeys(cluster.hosts, "ecc")
    cluster.play("sweep", sweep_drain=True)
    expect({"0m": {"BrakeTripped": 1}, "27h": {"CheckFailingInService": 8, "SweepOverdue": 1}})
