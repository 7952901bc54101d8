"""The real API server, HPA controller and Prometheus. The tests run in order, from what converge has set up."""

import json
import time
from functools import partial

import pytest
import yaml
from ansible_collections.gpufleet.cluster.plugins.module_utils._kubernetes.api import Api
from lab import autoscaling_runner, bmc
from lab.fleetlab.autoscaling import GPUS_PER_POD, LOAD, STANDBY, WORKER
from lab.fleetlab.machine import CHECKOUT, wait_until
from standins.autoscaling.manifests import ADAPTER_CONFIG, CRON_HPA

METRIC = "gpufleet_gpu_utilization_avg_2s"
CONVERGED = yaml.safe_load((CHECKOUT / "tests/molecule/autoscaling/converge.yml").read_text())[0]["vars"]
SUMMED = {
    "seriesQuery": 'DCGM_FI_DEV_GPU_UTIL{exported_pod!=""}',
    "resources": {"overrides": {"exported_namespace": {"resource": "namespace"}, "exported_pod": {"resource": "pod"}}},
    "name": {"as": "summed"},
    "metricsQuery": "sum(last_over_time(<<.Series>>{<<.LabelMatchers>>}[2s])) by (<<.GroupBy>>)",
}


@pytest.fixture(scope="module")
def lab(lab_cluster):
    return lab_cluster


@pytest.fixture(scope="module")
def credentials(lab):
    return lab.documented_credentials("autoscaling-rbac")


@pytest.fixture(scope="module")
def autoscale(credentials):
    names = {"host": "HOST", "api_key": "API_KEY", "ca_cert": "SSL_CA_CERT"}
    api = Api({option: credentials[f"K8S_AUTH_{name}"] for option, name in names.items()})
    converged = {name.removeprefix("gpu_autoscaling_"): value for name, value in CONVERGED.items()}
    return partial(autoscaling_runner.autoscale, api, **converged)


def config(lab):
    return lab.get("configmap/adapter-config", "--namespace=monitoring")


def adapter_pods(lab):
    return {
        pod["metadata"]["name"]
        for pod in lab.get("pods", "--namespace=monitoring", "--selector=app=prometheus-adapter")
        if "deletionTimestamp" not in pod["metadata"]  # One that has stopped is still listed for a moment.
    }


def served(lab):
    listing = json.loads(lab.kubectl("get", "--raw=/apis/custom.metrics.k8s.io/v1beta1"))
    return {entry["name"].removeprefix("pods/") for entry in listing["resources"] if entry["namespaced"]}


def replicas(lab):
    return lab.get("deployment/triton")["spec"]["replicas"]


def test_four_gpus_at_a_quarter_each_do_not_scale_at_70(lab, autoscale):
    pods = adapter_pods(lab)
    outcome = autoscale()
    assert (outcome["error"], outcome["changes"], outcome["notes"], outcome["active"]) == ("", [], [], True)
    assert (outcome["pod_label"], list(outcome["values"].values())) == ("exported_pod", [25])
    assert (outcome["capacity"]["replicas_that_fit"], outcome["capacity"]["nodes_needed"]) == (3, 1)
    time.sleep(2)  # Two rounds of the controller.
    status = lab.get("hpa/triton")["status"]
    assert status["currentMetrics"][0]["pods"]["current"] == {"averageValue": "25"}
    assert (replicas(lab), status["desiredReplicas"], "lastScaleTime" in status) == (1, 1, False)
    assert adapter_pods(lab) == pods


def test_the_deployment_follows_the_load_up_and_down(lab):
    WORKER.run("tee", LOAD, stdin="720")  # 60% on each GPU of three replicas, and 90% with two.
    wait_until(lambda: lab.get("deployment/triton")["status"].get("readyReplicas") == 3, "three replicas")
    WORKER.run("tee", LOAD, stdin="100")
    wait_until(lambda: replicas(lab) == 1, "one replica")


def test_the_nodes_follow_the_load_up_and_down(lab):
    lab.kubectl("label", "node", WORKER.name, "pool=serving")
    STANDBY.power_off()
    sizing = {"fleet_group": "pool=serving", "fleet_hooks": bmc.HOOKS, "fleet_idle_for": 3}
    sizing.update(fleet_kubernetes_resources={"nvidia.com/gpu": GPUS_PER_POD}, environment=lab.documented_credentials())
    with bmc.standby(lab.scratch, STANDBY.name) as inventory:
        WORKER.run("tee", LOAD, stdin="1100")  # Too much for the three replicas that the worker holds.
        wait_until(lambda: "Unschedulable" in lab.kubectl("get", "pods", "--output=json"), "a pod that cannot run")
        grown = lab.scale(*inventory, until="Decision: add gpu03", **sizing)
        assert (grown.outcomes, "prove" in grown.report["nodes"]["gpu03"]["steps_done"]) == ({"gpu03": "added"}, True)
        wait_until(lambda: lab.get("deployment/triton")["status"].get("readyReplicas") == 4, "four replicas")
        lab.scale(*inventory, until="2 busy", **sizing)

        (pod,) = lab.pods(node=STANDBY.name)  # Kubernetes would keep the replica that has a node to itself.
        lab.kubectl("annotate", "pod", pod, "controller.kubernetes.io/pod-deletion-cost=-1")
        WORKER.run("tee", LOAD, stdin="100")
        shrunk = lab.scale(*inventory, until="Decision: give back gpu03", **sizing)
        assert (shrunk.outcomes, shrunk.report["disturbed"]) == ({"gpu03": "removed"}, [])
        assert (STANDBY.is_on, STANDBY.name in lab.nodes()) == (False, False)
    wait_until(lambda: replicas(lab) == 1, "one replica")


def test_a_rule_that_kills_the_adapter_is_rolled_back(lab, credentials):
    before, pods, hpa = config(lab), adapter_pods(lab), lab.get("hpa/triton")["spec"]
    overrides = {**SUMMED["resources"]["overrides"], "gpu": {"resource": "card"}}
    rule = yaml.safe_dump({"rules": [{**SUMMED, "resources": {"overrides": overrides}}]})
    play = lab.play(
        *("gpu_autoscaling", "--limit=gpu01"),
        environment={**credentials, "ANSIBLE_SHOW_CUSTOM_STATS": "1"},
        succeeds=False,
        **CONVERGED,
        gpu_autoscaling_rule=rule,
    )
    assert "Broken link: rule. After the change, the adapter did not start" in play.output
    assert "unable to normalize group-resource card" in play.output
    assert "rolled_back: true" in play.output.replace('"', "")
    after = config(lab)
    assert (after["data"], after["metadata"]["annotations"]) == (before["data"], before["metadata"]["annotations"])
    assert (adapter_pods(lab), lab.get("hpa/triton")["spec"]) == (pods, hpa)
    assert served(lab) == {"site_free_memory", METRIC}


@pytest.mark.parametrize(
    ("key", "text"), [("seriesQuery", 'DCGM_FI_DEV_GPU_UTIL{gpu=~"("}'), ("metricsQuery", "mean(<<.Series>>)")]
)
def test_prometheus_tries_a_rule_before_it_is_written(lab, autoscale, key, text):
    before = config(lab)
    assert f"Prometheus rejects the rule's {key}" in autoscale(rule={**SUMMED, key: text})["error"]
    assert config(lab) == before


def test_what_the_api_server_would_refuse_stops_the_run_first(lab, autoscale):
    before = config(lab)
    outcome = autoscale(metric="memory", behavior={"scaleUp": {"stabilizationWindowSeconds": 7200}})
    assert "stabilizationWindowSeconds" in outcome["error"]
    assert config(lab) == before


def test_the_wrong_label_is_named(autoscale):
    outcome = autoscale(pod_label="pod")
    assert (outcome["failure"]["link"], outcome["changes"]) == ("labels", [])


@pytest.mark.extended
def test_a_rule_that_hides_every_metric_is_rolled_back(lab):
    """With Prometheus out of reach, nothing warns us."""
    before = config(lab)["data"]
    api = Api({})
    send = api.call
    api.call = lambda method, path, *rest, **query: send(
        method, path.replace("/services/http:", "/services/http:no-"), *rest, **query
    )
    rule = {**SUMMED, "seriesQuery": 'DCGM_FI_DEV_GPU_UTIL{gpu=~"("}'}
    outcome = autoscaling_runner.autoscale(api, rule=rule, timeout=20)
    assert "no longer serves" in outcome["error"]
    assert (outcome["failure"]["rolled_back"], config(lab)["data"]) == (True, before)
    assert served(lab) == {"site_free_memory", METRIC}


@pytest.mark.extended
def test_the_modules_work_alone_and_from_a_remote_controller(lab):
    before = config(lab)["data"]
    hpa = {"workload": "triton", "metric": "summed", "target": 200, "max_replicas": 2, "behavior": {"scaleDown": {}}}
    tasks = [
        {"gpufleet.cluster.prometheus_adapter_rule": {"rule": SUMMED, "timeout": "1m"}},
        {"gpufleet.cluster.kubernetes_hpa": {**hpa, "timeout": "1m"}, "register": "hpa"},
        {"gpufleet.cluster.custom_metric_info": {"workload": "triton", "metric": "summed"}, "register": "read"},
        {"assert": {"that": ["hpa.changed and hpa.active", "read.pods.values() | list == [100]"]}},
        {"gpufleet.cluster.prometheus_adapter_rule": {"rule": SUMMED, "state": "absent"}},
        {"gpufleet.cluster.kubernetes_hpa": {"workload": "triton", "state": "absent"}},
        {"gpufleet.cluster.prometheus_adapter_rule": {"name": "summed", "state": "absent"}},
    ]
    play = lab.play(lab.write_yaml([{"hosts": "ctl", "become": True, "gather_facts": False, "tasks": tasks}]))
    assert "The rule for summed stays: the HPA default/triton uses it" in play.output
    assert (play.changes, config(lab)["data"]) == (4, before)


@pytest.mark.extended
def test_a_schedule_keeps_the_bounds_that_it_has_set(lab, autoscale):
    """CCE's resource, without its controller: the test fires the rule."""
    lab.apply(CRON_HPA)
    wait_until(lambda: "CronHorizontal" in lab.kubectl("api-resources", "--api-group=autoscaling.cce.io"), "its API")
    schedules = [{"name": "morning", "schedule": "0 8 * * 1-5", "replicas": 2}]
    assert "create the CronHPA default/triton" in autoscale(schedules=schedules)["changes"]
    lab.kubectl("patch", "hpa/triton", '--patch={"spec": {"minReplicas": 2}}')
    held = autoscale(schedules=schedules)
    assert (held["error"], held["changes"], held["bounds"]) == ("", [], [2, 4])
    assert (autoscale()["bounds"], lab.get("cronhpas")) == ([1, 4], [])


def test_absent_undoes_it_all(lab, autoscale):
    assert autoscale(state="absent")["error"] == ""
    left = config(lab)
    assert left["data"] == {"config.yaml": ADAPTER_CONFIG}
    assert not [key for key in left["metadata"]["annotations"] if key.startswith("gpufleet")]
    assert (lab.get("hpa"), served(lab)) == ([], {"site_free_memory"})
    assert autoscale(state="absent")["changes"] == []
