"""Metrics and notifications from real tasks, and that no URL gets out of them."""

import pytest
import yaml
from checkout import CHECKOUT
from standins.listener import TOKEN
from standins.toy_site import ToySite


@pytest.fixture
def toy(tmp_path, healthy_results, listener, prom):
    """It fails the test if any output or file but the operator's has the URL, during the run or after it."""
    site, leaks = ToySite(tmp_path, healthy_results, size=2), []
    site.variables.update(fleet_notify=[listener.url], fleet_metrics_file=str(prom))
    site.environment.update(ANSIBLE_LOG_PATH=str(tmp_path / "log"), ANSIBLE_SHOW_CUSTOM_STATS="1")

    def look():
        files = (path for path in tmp_path.rglob("*") if path.is_file() and path.name not in ("hosts.json", "site.yml"))
        leaks.extend(path.name for path in files if TOKEN.encode() in path.read_bytes())

    def run(*arguments, **variables):
        done = ToySite.run(site, *arguments, "-vvv", **variables)
        look()
        assert (leaks, TOKEN in done.stdout + done.stderr) == ([], False)
        return done

    listener.on_message, site.run = look, run
    return site


def test_a_playbook(toy, listener, series):
    toy.start_job("n1", user="{{ 6 * 7 }}")
    assert toy.run("drain_nodes", nodes="n1").returncode == 0
    assert (listener.titles(), "(( 6" in listener.last[0]) == (["Drain started: n1"], True)
    assert list(series("node_state", "cluster", "node", "state")) == ["toy n1 drained", "toy n2 open"]
    assert series("last_run_success", "workflow") == {"drain": 1}


def test_a_role_with_the_url_among_the_plays_variables(toy, listener, series):
    roles, variables = ["gpufleet.cluster.drain"], {"fleet_notify": listener.url}
    del toy.variables["fleet_notify"]
    play = {"hosts": "n1,n2", "serial": 1, "gather_facts": False, "vars": variables, "roles": roles}
    assert toy.run([play]).returncode == 0
    assert (listener.titles(), "To follow: n2" in listener.last[0]) == (["Drain started: n1"], True)
    assert series("last_run_success", "workflow") == {"drain": 1}


def test_a_run_that_cannot_start_is_told_once_with_no_file_of_its_own(toy, listener, series):
    for folder in ("one", "two"):
        done = toy.run("scale_nodes", group="gpu", min=3, max=2, report_dir=folder)
        assert (done.returncode, "fleet_min is above fleet_max" in done.stdout) == (2, True)
    assert (listener.titles(), series("last_run_success", "workflow")) == (["Run failed: scale"], {"scale": 0})


def test_a_run_that_ansible_abandons(toy, listener, series):
    first, steps, *_rest = yaml.safe_load((CHECKOUT / "playbooks/_run.yml").read_text())
    plays = [{**first, "vars": {"_fleet_workflow": "drain"}}, {**steps, "tasks": [{"ansible.builtin.fail": {}}]}]
    assert toy.run(plays, nodes="n1").returncode == 2
    assert (listener.titles(), "before its last step" in listener.last[0]) == (["Run failed: drain"], True)
    assert series("last_run_success", "workflow") == {"drain": 0}


def test_a_url_with_an_undefined_variable_is_not_quoted(toy, listener, series):
    toy.variables["fleet_notify"] = [listener.url + "{{ absent }}"]
    assert "fleet_notify has no value" in toy.run("drain_nodes", nodes="n1").stdout
    assert series("last_run_success", "workflow") == {"drain": 0}
