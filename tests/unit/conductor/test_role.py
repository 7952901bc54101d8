"""The spark_instance_group role: its variables, its order of work, and the playbook through Ansible."""

import json
import sys

import checkout
import pytest
import yaml
from ansible_collections.gpufleet.cluster.plugins.module_utils._errors import FleetError
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._conductor import variables
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._conductor.outcome import Run
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._conductor.rollout import Rollout
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine import variables as fleet_variables
from checkout import CHECKOUT
from standins.conductor import PASSWORD

TWO = [
    {"name": "dli", "profile": "distributed", "deploy_home": "/opt/sig/dli"},
    {"name": "dli-e", "profile": "elastic", "deploy_home": "/opt/sig/dli-e"},
]


def prefixed(values):
    return {f"spark_instance_group_{name}": value for name, value in values.items()}


def read(**values):
    return variables.read([prefixed(values)])


def roll(site, check=False, checks=(), limit=None, **values):
    settings = read(**{**site.connection, **site.new, "groups": TWO, "state": "started", **values})
    run = Run(check, "ctl")
    Rollout(run, settings, site, str).plan(["ctl", "gpu01", "gpu02"], limit)
    run.diffs = [] if run.problems else Rollout(run, settings, site, str).apply(checks)
    run.outcomes = {name: group["outcome"] for name, group in run.published()["groups"].items()}
    return run


def test_the_role_has_every_option_of_the_module_and_none_enters_a_workflow():
    specs = yaml.safe_load((CHECKOUT / "roles/spark_instance_group/meta/argument_specs.yml").read_text())
    declared = specs["argument_specs"]["main"]["options"]
    assert set(declared) == set(variables.NAMES)
    assert not set(declared) & set(fleet_variables.every_spec(fleet_variables.CLUSTER))


def test_every_value_may_be_text_and_an_empty_one_is_unset():
    settings = read(
        groups='- name: a\r\n  profile: " Elastic "\r\n  resource_groups: {gpu: G2}\r\n  consumers: []\r\n',
        state="Started",
        force="true",
        timeout="30m",
        validate_certs="false",
        resource_groups="driver=D, cpu=C,\ngpu=G",
        spark_parameters="SPARK_EGO_AUTOSCALE_GPU_SLOTS_PER_TASK: 1,2\nspark.x: 010",
        env='{"A": "b c"}',
        python_version=2.7,
        slots_required_timeout="60",
        name="",
        template=" ",
    )
    (group,) = settings.groups
    assert (group.state, group.force, group.timeout, settings.connection["validate_certs"]) == (
        "started",
        True,
        1800,
        False,
    )
    assert (group.resource_groups, group.consumers({}, None)) == ({"driver": "D", "cpu": "C", "gpu": "G2"}, [])
    assert (
        group.spark_parameters({}).items()
        >= {
            "SPARK_EGO_AUTOSCALE_GPU_SLOTS_PER_TASK": "1,2",
            "SPARK_EGO_RECLAIM_GRACE_PERIOD": "200",
            "SPARK_EGO_SLOTS_REQUIRED_TIMEOUT": "60",
            "spark.x": "010",
            "additionalEnv_A": "b c",
            "additionalEnv_PYTHON_VERSION": "python2",
        }.items()
    )


def test_a_name_narrows_the_list_and_its_state_wins():
    listed = [{**entry, "state": "started"} for entry in TWO]
    (group,) = read(groups=listed, name="dli-e", state="stopped").groups
    assert (group.name, group.state, group.parameters["deploy_home"]) == ("dli-e", "stopped", "/opt/sig/dli-e")


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"groups": ""}, "No instance group is named"),
        ({"groups": "dli,other"}, "not a list of dictionaries"),
        ({"groups": "[{"}, "not YAML or JSON"),
        ({"groups": "[&a [x], *a]"}, "aliases"),
        ({"groups": [{"profile": "elastic"}]}, "missing required arguments: name"),
        ({"groups": [{"name": "a", "profil": "elastic"}]}, "a: There is no option profil"),
        ({"groups": [{"name": "a"}, {"name": "a"}]}, "Two groups have the name a"),
        ({"groups": [{"name": "a"}, {"name": "b"}], "deploy_home": "/x"}, "Two groups have the deploy_home /x"),
        ({"name": "a", "state": "gone"}, "must be one of"),
        ({"name": "a", "resource_groups": "GPUHosts"}, "not a dictionary"),
        ({"name": "a", "force": "maybe"}, "force"),
        ({"name": "a", "slots_required_timeout": "inf"}, "slots_required_timeout"),
    ],
)
def test_bad_variables_are_refused(values, words):
    with pytest.raises(FleetError, match=words):
        read(**values)


def test_one_cluster_is_found_within_the_limit():
    hostvars = {
        "slurm1": {"fleet_platform": "slurm", "fleet_controller": "slurm1"},
        **{name: {"fleet_platform": "Conductor", "fleet_controller": name} for name in ("a", "b")},
    }

    def find(*hosts, **more):
        given = {"hostvars": hostvars, "groups": {"all": list(hostvars)}, "ansible_limit": "x", **more}
        return variables.Layers(
            {**given, "inventory_hostname": hosts[0], "ansible_play_hosts_all": hosts}, str
        ).find_controller()

    assert find("slurm1", "b") == ("b", "b")
    for hosts, more, words in [
        (("a", "b"), {}, "One run acts on one cluster"),
        (("slurm1",), {}, "No host within --limit names"),
        (("a",), prefixed({"controller": "c"}), "c is not in the inventory"),
        (("a",), prefixed({"stat": "absent"}), "Did you mean spark_instance_group_state"),
        (("a",), {"_raw_params": "b"}, "cut a -e value"),
    ]:
        with pytest.raises(FleetError, match=words):
            find(*hosts, **more)


def test_two_groups_are_planned_then_deployed_and_their_consumers_set_before_they_start(site):
    planned = roll(site, check=True, url="")
    assert (planned.outcomes, site.writes()) == (dict.fromkeys(("dli", "dli-e"), "would change"), [])
    assert "SPARK_MASTER_PORT: 7078\n" in planned.diffs[1]["after"]
    assert "consumer /dli-spark: rebalancing off" in planned.diffs[0]["after"]
    assert planned.homes["gpu02"][1] == {"name": "dli-e", "path": "/opt/sig/dli-e", "user": "egoadmin"}
    run = roll(site, url="")
    assert [line.split("?")[0].split(" -R")[0] for line in site.writes()] == [
        *("POST instances", "PUT instances/dli/deploy", "POST instances", "PUT instances/dli-e/deploy"),
        *(f"egosh consumer modify /{name}-spark{end}" for name in ("dli", "dli-e") for end in ("", "executor")),
        *("PUT instances/dli/start", "PUT instances/dli-e/start"),
    ]
    assert run.groups["dli"]["actions"] == planned.groups["dli"]["actions"]
    assert "dli    changed  STARTED  created, deployed, consumers set, started; spark://gpu01:7077" in run.summary()
    again = roll(site)
    assert (again.changed, again.homes, set(again.outcomes.values())) == (False, {}, {"unchanged"})


def test_consumers_that_a_killed_run_or_the_console_left_are_set(site):
    site.create(state="started")
    assert roll(site, name="dli", groups=[]).groups["dli"]["actions"] == ["consumers"]


def test_the_summary_does_not_call_unseen_settings_equal(site):
    site.create(state="started")
    site.set(shows_settings=False)
    assert "settings not compared" in roll(site, name="dli").summary()


def test_one_bad_group_refuses_the_whole_run(site):
    run = roll(site, groups=[TWO[0], {**TWO[1], "resource_groups": {"cpu": "EmptyHosts"}}])
    assert (run.outcomes, site.writes()) == ({"dli": "not tried", "dli-e": "failed"}, [])
    assert "EmptyHosts lacks gpu01, gpu02" in run.published()["error"]
    checks = [{"item": host, "problems": {"dli": ["there is no user x"]}} for host in ("gpu01", "gpu02")]
    assert "On gpu[01-02], there is no user x." in roll(site, checks=checks).problems[0]
    with pytest.raises(FleetError, match="cannot be checked on gpu01: timed out"):
        roll(site, checks=[{"item": "gpu01", "unreachable": True, "msg": "timed out"}])
    assert site.writes() == []


@pytest.mark.parametrize(("limit", "running"), [(["gpu01"], True), (None, False)])
def test_hosts_that_cannot_be_checked_are_named(site, limit, running):
    site.change_host("gpu02", running=running)
    run = roll(site, check=True, limit=limit)
    assert (list(run.homes), "checked on gpu02" in run.notes[0]) == (["gpu01"], True)


def test_egosh_is_asked_only_what_a_run_needs_and_before_any_change(site):
    site.set(egosh_answers={"alloc": [1, "", "no"]})
    assert roll(site, name="dli").outcomes == {"dli": "changed"}
    site.set(egosh_answers={"": [1, "", "no"]}, log=[])
    with pytest.raises(FleetError, match="ctl: egosh could not log on"):
        roll(site, name="dli", java_home="/jvm")
    assert site.writes() == []
    assert roll(site, name="dli", state="stopped").outcomes == {"dli": "changed"}
    site.set(egosh_answers={"client view": [1, "", "no"]})
    with pytest.raises(FleetError, match="gives no address"):
        roll(site, url="")


@pytest.mark.parametrize("failing", ["deploy", "consumers"])
def test_a_group_that_fails_does_not_start_and_the_other_goes_on(site, failing):
    faults = {
        "deploy": {"faults": {"deploy": {"dli": "no"}}},
        "consumers": {"egosh_answers": {"consumer modify /dli-spark ": [1, "", "no"]}},
    }
    site.set(**faults[failing])
    run = roll(site)
    assert (run.outcomes, run.published()["succeeded"]) == ({"dli": "failed", "dli-e": "changed"}, False)
    assert [group["state"] == "STARTED" for group in run.groups.values()] == [False, True]


def ansible(playbook, *arguments, **environment):
    done = checkout.run("ansible-playbook", playbook, "-vvv", *arguments, ANSIBLE_SHOW_CUSTOM_STATS="1", **environment)
    assert PASSWORD not in done.output
    assert "Traceback" not in done.output
    return done


def test_the_playbook_publishes_a_failure_and_a_blank_answer_hides_nothing(real_site, tmp_path):
    real_site.set(faults={"answers": {"GET instances": [500, "{{ 6 * 7 }} broke"]}})
    values = {**real_site.connection, "name": "dli", "controller": "m1", "ego_top": real_site.tops["ctl"]}
    local = {"ansible_connection": "local", "ansible_become": False, "ansible_python_interpreter": sys.executable}
    inventory = {"all": {"hosts": {"other": None, "m1": local}, "vars": prefixed(values)}}
    (tmp_path / "hosts.json").write_text(json.dumps(inventory))
    blanks = json.dumps(prefixed({"name": "", "password": "", "state": ""}))
    done = ansible("playbooks/spark_instance_group.yml", "-i", tmp_path / "hosts.json", "-l", "other", "-e", blanks)
    stats = " ".join(done.stdout.partition("CUSTOM STATS")[2].split())
    assert done.returncode == 2
    assert all(
        words in stats
        for words in ("gpufleet_spark_instance_group", "gpufleet_outcome", "succeeded: false", "{{ 6 * 7 }} broke")
    )


def test_the_modules_with_their_fixed_options_alone(real_site, tmp_path):
    logon = {key: real_site.connection[key] for key in ("url", "username", "password")}
    options = {**logon, **real_site.new, "name": "dli", "state": "started", "profile": "elastic"}
    tasks = [
        {"gpufleet.cluster.spark_instance_group": options},
        {"gpufleet.cluster.spark_instance_group": {**options, "env": {"HF_TOKEN": "hush-hush"}}, "check_mode": True},
        {"gpufleet.cluster.spark_instance_group_info": logon},
    ]
    play = checkout.local_play(tmp_path, tasks)
    done = ansible(play, "--diff", CONDUCTOR_CA_PATH=real_site.connection["ca_path"])
    assert (done.returncode, real_site.instance()["state"]) == (0, "STARTED"), done.stdout
    for words in ("+SPARK_EGO_RECLAIM_GRACE_PERIOD: 200", "This host has no egosh", "version: 2.4.0", "changed=2"):
        assert words in done.output
    assert "hush-hush" not in done.output
