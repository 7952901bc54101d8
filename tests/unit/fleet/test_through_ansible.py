"""No way of calling ansible-playbook ends a run early with exit 0, or without its report."""

import json
import re
import sys

import pytest
import yaml
from checkout import CHECKOUT, COLLECTIONS, run

PREFLIGHT = CHECKOUT / "playbooks/preflight.yml"
HERE = {"ansible_connection": "local", "ansible_python_interpreter": sys.executable}
CPU_ONLY = {"fleet_expected_gpus": 0, "fleet_preflight": {"checks": ["cpu"]}}


@pytest.fixture
def play(tmp_path):
    def play(*arguments, hosts=None, **environment):
        inventory = {"all": {"hosts": hosts or {"here": HERE}, "vars": CPU_ONLY}}
        (tmp_path / "hosts.json").write_text(json.dumps(inventory))
        environment["ANSIBLE_COLLECTIONS_PATH"] = str(COLLECTIONS)
        done = run("ansible-playbook", "-i", "hosts.json", *arguments, cwd=tmp_path, **environment)
        done.reports = [json.loads(path.read_text()) for path in sorted(tmp_path.glob("fleet-reports/*.json"))]
        return done

    return play


@pytest.mark.parametrize(
    ("playbook", "arguments"),
    [
        (PREFLIGHT, ["--tags", "gpu"]),
        (CHECKOUT / "playbooks/remove_nodes.yml", ["--start-at-task", "Load the step"]),
        (CHECKOUT / "playbooks/gpu_autoscaling.yml", ["--skip-tags", "untagged"]),
    ],
)
def test_a_part_of_a_playbook_is_refused(play, playbook, arguments):
    done = play(playbook, *arguments)
    assert (done.returncode != 0, f"{arguments[0]} would run only a part" in done.stderr) == (True, True)


def test_tags_still_leave_it_out_of_the_operators_own_playbook(play, tmp_path):
    (tmp_path / "site.yml").write_text(json.dumps([{"import_playbook": str(PREFLIGHT), "tags": ["gpu"]}]))
    done = play("site.yml", "--tags", "web")
    assert (done.returncode, done.reports) == (0, [])


def test_neither_a_fatal_error_nor_another_strategy_cuts_it_short(play):
    hosts = {"here": HERE, "dead": {"ansible_host": "127.0.0.1", "ansible_port": 1}}
    done = play(PREFLIGHT, hosts=hosts, ANSIBLE_ANY_ERRORS_FATAL="1", ANSIBLE_STRATEGY="free")
    (report,) = done.reports
    assert {name: node["outcome"] for name, node in report["nodes"].items()} == {"here": "passed", "dead": "failed"}
    assert (done.returncode != 0, report["error"]) == (True, "")


_FIRST, *_STEPS, REPORT = yaml.safe_load((CHECKOUT / "playbooks/_run.yml").read_text())
BEGIN = {**_FIRST, "vars": {"_fleet_workflow": "preflight"}}


def test_a_run_that_ansible_abandons_fails_with_a_report_and_an_artifact(play, tmp_path):
    (tmp_path / "site.yml").write_text(json.dumps([BEGIN]))
    done = play("site.yml", ANSIBLE_SHOW_CUSTOM_STATS="true")
    assert (done.returncode, "The run ended before its last step" in done.stdout) == (2, True)
    assert [report["succeeded"] for report in done.reports] == [False]
    outcome = json.loads(re.search(r"RUN: (.*)", done.stdout)[1])["gpufleet_outcome"]
    assert (outcome["succeeded"], "ended before its last step" in outcome["failures"][0]) == (False, True)


def test_each_of_two_runs_in_one_playbook_has_its_own_checks(play, tmp_path):
    plays = [{"import_playbook": str(PREFLIGHT)}, BEGIN, REPORT]
    (tmp_path / "site.yml").write_text(json.dumps(plays))
    assert sorted(bool(report["nodes"]["here"]["checks"]) for report in play("site.yml").reports) == [False, True]


def test_the_role_preflight_fails_the_unfit_host_of_each_batch_and_no_other(play, tmp_path):
    unfit = {**HERE, "fleet_preflight": {"checks": ["cpu"], "thresholds": {"min_cpus": 9999}}}
    after = {"copy": {"content": "", "dest": f"{tmp_path}/went-on-{{{{ inventory_hostname }}}}"}}
    own = {
        "hosts": "all",
        "serial": 2,
        "gather_facts": False,
        "roles": ["gpufleet.cluster.preflight"],
        "tasks": [after],
    }
    (tmp_path / "site.yml").write_text(json.dumps([own]))
    done = play("site.yml", hosts={"a": unfit, "b": HERE, "c": HERE})
    assert (done.returncode, len(done.reports)) == (2, 2)
    assert sorted(path.name for path in tmp_path.glob("went-on-*")) == ["went-on-b", "went-on-c"]


@pytest.mark.parametrize(
    ("own", "message"),
    [
        ({"roles": ["gpufleet.cluster.fleet"]}, "does nothing by itself"),
        ({"roles": ["gpufleet.cluster.drain"]}, "fleet_platform is not set"),
        ({"roles": ["gpufleet.cluster.preflight"], "strategy": "free"}, "use linear"),
    ],
)
def test_a_role_that_cannot_work_says_so(play, tmp_path, own, message):
    (tmp_path / "site.yml").write_text(json.dumps([{"hosts": "all", "gather_facts": False, **own}]))
    done = play("site.yml")
    assert (done.returncode, message in done.stdout) == (2, True), done.stdout


ROLE = {"include_role": {"name": "gpufleet.cluster.preflight"}}
IMPORTED = {"import_role": ROLE["include_role"]}
UNFIT = {
    "fleet_preflight": {"checks": ["cpu"], "thresholds": {"min_cpus": "{{ 9999 if inventory_hostname == 'b' else 1 }}"}}
}


@pytest.mark.parametrize(
    ("own", "arguments", "went_on"),
    [
        ({"tasks": [ROLE, {**ROLE, "when": "inventory_hostname == 'b'", "vars": UNFIT}]}, [], "a"),
        ({"tasks": [{**IMPORTED, "when": "inventory_hostname == 'a'"}]}, [], "ab"),
        ({"tasks": [{"block": [{"fail": {}, "when": "inventory_hostname == 'b'"}], "rescue": [ROLE]}]}, [], "ab"),
        ({"tasks": [{"block": [{"fail": {}}], "always": [ROLE]}]}, [], ""),
        ({"roles": [{"role": "gpufleet.cluster.preflight", **UNFIT}], "ignore_errors": True}, [], "a"),
        ({"tasks": [{**IMPORTED, "run_once": True, "vars": UNFIT}]}, [], "a"),
        ({"tasks": [{**IMPORTED, "delegate_to": "a"}]}, [], ""),
        ({"tasks": [{**ROLE, "tags": ["mine"]}]}, ["--tags", "mine"], ""),
        ({"tasks": [{**IMPORTED, "vars": UNFIT}]}, ["--tags", "mine"], "ab"),
    ],
)
def test_a_role_judges_just_the_hosts_that_enter_it_however_it_is_written(play, tmp_path, own, arguments, went_on):
    after = {"debug": {"msg": "went on: {{ inventory_hostname }}"}, "tags": ["mine"]}
    (tmp_path / "site.yml").write_text(
        json.dumps([{"hosts": "all", "gather_facts": False, "post_tasks": [after], **own}])
    )
    done = play("site.yml", *arguments, hosts={"a": HERE, "b": HERE})
    assert "".join(host for host in "ab" if f"went on: {host}" in done.stdout) == went_on, done.stdout
    assert not any(report["error"] for report in done.reports)
