"""The playbook's variables, as a file, a command line or a survey gives them."""

import pytest
from ansible_collections.gpufleet.cluster.plugins.module_utils._errors import FleetError
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._autoscaling import settings

NIGHT = {"name": "night", "schedule": "0 22 * * *", "replicas": 1}


def read(**given):
    given = {"workload": "triton", "target": 70, "max_replicas": 4, **given}
    return settings.read({name if "fleet_" in name else settings.PREFIX + name: given[name] for name in given})


def test_a_surveys_text_means_the_same():
    blank = dict.fromkeys(settings.names(), " ")
    typed = {
        "workload": " triton ",
        "metric": "GPU Memory",
        "target": "70 %",
        "max_replicas": "4",
        "state": "Present",
        "take_over": "true",
        "window": "120",
        "behavior": "scaleDown:\r\n  stabilizationWindowSeconds: '60'\r\n  selectPolicy: ''\r\n",
        "schedules": '[{"name": "night", "schedule": "0 22 * * *", "replicas": "1"}]',
    }
    clean = read(
        metric="memory", take_over=True, behavior={"scaleDown": {"stabilizationWindowSeconds": 60}}, schedules=[NIGHT]
    )
    assert settings.read({**blank, **{settings.PREFIX + name: value for name, value in typed.items()}}) == clean


def test_an_amount_of_memory_is_summed():
    assert [read(metric="memory_used", target="20 GiB")[key] for key in ("target", "aggregation")] == ["20Gi", "sum"]


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"workload": "", "target": ""}, "Not set: gpu_autoscaling_workload, gpu_autoscaling_target"),
        ({"workload": "job/train"}, "not a kind of workload"),
        ({"workload": "Triton"}, "cannot name a workload"),
        ({"namespace": "../x"}, "cannot name a namespace"),
        ({"metric": "DCGM_FI_DEV_GPU_UTIL"}, "Choose from utilization, memory, memory_used"),
        ({"target": 0.7}, "percentage from 1 to 100"),
        ({"target": 400}, "percentage from 1 to 100"),
        ({"metric": "memory_used", "target": 20000}, "with its unit"),
        ({"aggregation": "sum"}, "do not add up"),
        ({"min_replicas": 0}, "minimum of 1"),
        ({"min_replicas": 5}, "bounds are 5 to 4"),
        ({"max_replicas": "many"}, "gpu_autoscaling_max_replicas"),
        ({"window": 0}, "window is 0"),
        ({"pod_label": 'a"}'}, "not two label names"),
        ({"pod_label": "workload"}, "Set both"),
        ({"behavior": {"scaledown": {}}}, "scaledown"),
        ({"behavior": "{"}, "gpu_autoscaling_behavior cannot be read"),
        ({"schedules": [{**NIGHT, "schedule": "0 24 * * *"}]}, "not a schedule"),
        ({"schedules": [{**NIGHT, "schedule": "0 0 22 * * *"}]}, "not a schedule"),
        ({"schedules": [{**NIGHT, "replicas": 0}]}, "no replica"),
        ({"schedules": [NIGHT, {**NIGHT, "schedule": "@daily"}]}, "the name 'night'"),
        (
            {"schedules": [{**NIGHT, "schedule": "0  0 * * *"}, {**NIGHT, "name": "b", "schedule": "@daily"}]},
            "the time",
        ),
        ({"schedules": [NIGHT] * 11}, "10 at most"),
    ],
)
def test_bad_values_are_named(given, words):
    with pytest.raises(FleetError, match=words):
        read(**given)


def test_a_rule_names_its_own_metric(rule):
    assert read(rule=rule())["metric"] == "mine"
    with pytest.raises(FleetError, match="The rule gives mine, and gpu_autoscaling_metric is memory"):
        read(rule=rule(), metric="memory")
    with pytest.raises(FleetError, match="Name it in gpu_autoscaling_metric"):
        read(rule=rule(seriesQuery='{__name__=~"DCGM.*"}', name={}))


def test_removing_needs_only_the_workload():
    assert read(state="absent", target="", max_replicas="", workload="sts/db")["name"] == "db"


@pytest.mark.parametrize(
    ("name", "words"),
    [("gpu_autoscaling_namespce", "namespace"), ("gpu_autoscaling_min", "min_replicas"), ("_raw_params", "cut")],
)
def test_a_typo_is_refused(name, words):
    settings.refuse_mistakes({"gpu_autoscaling_enabled": True, "gpu_autoscaling_name": "a"})
    with pytest.raises(FleetError, match=words):
        settings.refuse_mistakes({name: "a"})


def test_only_a_remote_kubeadm_controller_is_called_as_root():
    remote = {"fleet_platform": "kubernetes", "fleet_controller": "ctl"}
    cases = ({}, remote, {**remote, "fleet_platform": "openpai"}, {**remote, "fleet_kubernetes_become": "no"})
    assert [read(**case)["kubernetes_become"] for case in cases] == [False, True, False, False]


def test_the_inventory_must_lead_to_one_cluster():
    hostvars = {
        "localhost": {},
        "bastion": {},
        "a1": {"fleet_controller": "ctl"},
        "ctl": {"fleet_controller": "ctl", "fleet_kubeconfig": "/a"},
        "b1": {"fleet_kubeconfig": "/b"},
    }
    chosen = settings.gather({"gpu_autoscaling_workload": "x"}, hostvars, ["bastion", "a1", "ctl"])
    assert chosen == {"gpu_autoscaling_workload": "x", **hostvars["ctl"]}
    with pytest.raises(FleetError, match=r"a1 and b1 differ in fleet_controller.*--limit"):
        settings.gather({}, hostvars, ["a1", "b1"])
    with pytest.raises(FleetError, match="no host nowhere"):
        settings.gather({"fleet_controller": "nowhere"}, hostvars, ["a1"])
