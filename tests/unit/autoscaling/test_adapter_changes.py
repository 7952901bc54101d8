"""Changing the adapter: restarts, rollbacks, kills, concurrent edits, and whose rule is whose."""

import json

import pytest
import yaml
from ansible.errors import AnsibleConnectionFailure
from standins.action import KilledError
from standins.autoscaling import exporter
from standins.autoscaling.adapter import status
from standins.autoscaling.cluster import merged
from standins.autoscaling.manifests import ADAPTER_CONFIG

METRIC = "gpufleet_gpu_utilization_avg_2m"
PENDING, OWNED = "gpufleet.cluster/pending", "gpufleet.cluster/rules"


def notes(cluster):
    return cluster.configmap["metadata"].get("annotations", {})


def with_rules(*rules):
    lines = "".join(f"  - {json.dumps(rule)}\n" for rule in rules)
    return ADAPTER_CONFIG.replace("# The end.", f"{lines}# The end.")


def install(cluster, text):
    """As the operator's own, and loaded."""
    cluster.configmap["data"]["config.yaml"] = text
    del cluster.objects["pods", "monitoring", "running"]
    cluster.starts = 0
    cluster.restart()
    cluster.starts = 0


def add_second_workload(cluster):
    cluster.add_workload("vllm", {"nvidia.com/gpu": "1"})
    cluster.samples += exporter.dcgm(4, 50, "vllm-1")


def kill_after(cluster, writes):
    def before(*_request):
        if len(cluster.writes) >= writes:
            cluster.before = lambda *_: None
            raise KilledError

    cluster.writes.clear()
    cluster.before = before


@pytest.fixture
def fatal(rule):
    """Only the cluster knows which resources exist."""
    return merged(rule(), {"resources": {"overrides": {"gpu": {"resource": "card"}}}})


def test_it_restarts_once_and_a_second_run_writes_nothing(cluster, autoscale):
    assert autoscale()["changes"] == [
        f"add the rule for {METRIC}",
        "restart monitoring/adapter",
        "create the HPA default/triton",
    ]
    cluster.writes.clear()
    again = autoscale()
    assert (again["succeeded"], again["changed"], cluster.writes, cluster.starts) == (True, False, [], 1)
    assert list(notes(cluster)) == [OWNED]
    assert json.loads(notes(cluster)[OWNED])["format"] == 1


def test_check_mode_shows_the_plan_and_writes_nothing(cluster, autoscale):
    plan = autoscale(check=True)
    assert (cluster.writes, plan["succeeded"]) == ([], True)
    done = autoscale()
    assert (plan["changes"], plan["diff"]) == (done["changes"], done["diff"])
    assert (plan["diff"][0]["before"], plan["diff"][0]["after"]) == (ADAPTER_CONFIG, cluster.config)
    cluster.writes.clear()
    plan = autoscale(check=True, state="absent")
    assert cluster.writes == []
    assert plan["changes"] == autoscale(state="absent")["changes"]


@pytest.mark.parametrize("writes", [1, 2, 3, 4])
def test_a_killed_run_is_finished_with_one_restart(cluster, autoscale, writes):
    kill_after(cluster, writes)
    with pytest.raises(KilledError):
        autoscale()
    assert (autoscale(check=True)["succeeded"], len(cluster.writes)) == (True, writes)
    assert autoscale()["active"]
    assert (cluster.starts, PENDING in notes(cluster), autoscale()["changed"]) == (1, False, False)


@pytest.mark.parametrize("recreates", [False, True])
@pytest.mark.parametrize("writes", [1, 2, 3, 4])
def test_a_killed_rollback_is_finished(cluster, autoscale, fatal, writes, recreates):
    cluster.recreates = recreates
    kill_after(cluster, writes)
    with pytest.raises(KilledError):
        autoscale(rule=fatal)
    outcome = autoscale()
    assert (outcome["active"], "card" in cluster.config) == (True, False)
    assert "That run's change was undone" in outcome["notes"][0]


@pytest.mark.parametrize("writes", [1, 2, 3])
def test_a_killed_removal_is_finished(cluster, autoscale, writes):
    autoscale()
    kill_after(cluster, writes)
    with pytest.raises(KilledError):
        autoscale(state="absent")
    assert autoscale(state="absent")["succeeded"]
    assert (cluster.config, notes(cluster), cluster.hpa, cluster.starts) == (ADAPTER_CONFIG, {}, None, 2)


@pytest.mark.parametrize("recreates", [False, True])
def test_an_adapter_that_does_not_start_gets_its_old_configuration(cluster, autoscale, fatal, recreates):
    cluster.recreates = recreates
    outcome = autoscale(rule=fatal)
    assert "did not start: unable to normalize group-resource card" in outcome["error"]
    assert (outcome["failure"]["rolled_back"], outcome["changed"]) == (True, True)
    assert (cluster.config, notes(cluster), cluster.hpa) == (ADAPTER_CONFIG, {}, None)
    assert "pods/site_free_memory" in cluster.running.listed


def test_an_adapter_that_is_never_ready_gets_it_too(cluster, autoscale):
    cluster.hangs = True
    assert "not back in 300 s: new is ImagePullBackOff" in autoscale()["error"]
    assert (cluster.config, notes(cluster)) == (ADAPTER_CONFIG, {})


def test_a_rollback_that_does_not_help_says_so(cluster, autoscale):
    cluster.hangs = cluster.recreates = True
    assert "The old configuration is restored, and yet" in autoscale()["error"]
    assert (cluster.config, notes(cluster)) == (ADAPTER_CONFIG, {})


@pytest.mark.parametrize("selector", ['up{a=~"("}', 'nothing{pod!=""}'])
def test_one_rule_that_hides_every_metric_is_rolled_back(cluster, autoscale, rule, selector):
    cluster.prometheus_reachable, cluster.null_for_no_series = False, True
    assert "no longer serves namespaces/site_free_memory" in autoscale(rule=rule(seriesQuery=selector))["error"]
    assert (cluster.config, cluster.starts, len(cluster.running.listed)) == (ADAPTER_CONFIG, 2, 2)


@pytest.mark.parametrize(
    ("selector", "used", "restored"), [("job.*", False, False), ("job.*", True, True), ("jobs", False, True)]
)
def test_a_series_that_has_ended_is_missed_only_if_a_rule_names_it_or_an_hpa_uses_it(
    cluster, autoscale, rule, selector, used, restored
):
    cluster.recorded = [({"__name__": "jobs", "pod": "batch-1", "namespace": "default"}, 1)]
    install(cluster, with_rules(rule(seriesQuery=f'{{__name__=~"{selector}"}}', name={})))
    cluster.recorded, cluster.frozen_list = [], True
    if used:
        cluster.add_hpa("theirs", "batch", "jobs")
    assert ("no longer serves namespaces/jobs" in autoscale()["error"], cluster.hpa is None) == (restored, restored)


def test_losing_all_that_patterns_find_is_rolled_back(cluster, autoscale, rule):
    install(cluster, theirs := yaml.safe_dump({"rules": [rule(seriesQuery='{__name__=~"DCGM.*"}', name={})]}))
    cluster.prometheus_reachable = False
    assert "no longer serves any custom metric" in autoscale(rule=rule(seriesQuery='up{a=~"("}'))["error"]
    assert cluster.config == theirs


def test_an_external_metric_that_an_hpa_uses_must_come_back(cluster, autoscale):
    def before(_method, path, _body):
        if path == "/apis/external.metrics.k8s.io/v1beta1":
            return 200, {"resources": [{"name": "queue"}] * (cluster.starts != 1)}
        return None

    cluster.add_hpa("theirs", "x", "")["spec"]["metrics"] = [{"external": {"metric": {"name": "queue"}}}]
    cluster.before = before
    assert "no longer serves external/queue. The old configuration is restored." in autoscale()["error"]


def test_a_shared_rule_must_keep_a_value_for_each_hpa(cluster, autoscale, rule):
    add_second_workload(cluster)
    autoscale(rule=rule())
    before = cluster.config
    only_vllm = rule(metricsQuery='avg(<<.Series>>{<<.LabelMatchers>>,gpu="4"}) by (<<.GroupBy>>)')
    assert "of mine for the HPA default/triton" in autoscale(workload="vllm", rule=only_vllm)["error"]
    assert cluster.config == before


def test_a_new_query_that_fails_is_rolled_back(cluster, autoscale, rule):
    cluster.prometheus_reachable = False
    assert "query for mine fails" in autoscale(rule=rule(metricsQuery="mean(<<.Series>>)"))["error"]
    assert cluster.config == ADAPTER_CONFIG


@pytest.mark.parametrize(("timeout", "succeeds"), [("5m", False), ("20m", True)])
def test_a_longer_timeout_helps_an_adapter_that_is_slow_to_list(cluster, autoscale, timeout, succeeds):
    def before(_method, path, _body):
        if cluster.starts == 1 and path.endswith("custom.metrics.k8s.io/v1beta1"):
            return next(empty, None)
        return None

    empty, cluster.before = iter([(200, {"resources": []})] * 30), before
    assert autoscale(timeout=timeout)["succeeded"] == succeeds


@pytest.mark.parametrize(
    ("query", "words"),
    [("mean(<<.Series>>)", "query for mine fails"), ("avg(up{}) by (<<.GroupBy>>)", "no longer has a value")],
)
def test_a_working_rule_is_not_replaced_by_one_without_values(cluster, autoscale, rule, query, words):
    cluster.prometheus_reachable = False
    autoscale(rule=rule())
    before = (cluster.config, notes(cluster))
    assert words in autoscale(rule=rule(metricsQuery=query))["error"]
    assert (cluster.config, notes(cluster)) == before


def test_prometheus_tries_a_rule_first(refused, rule):
    assert "Prometheus rejects the rule's metricsQuery" in refused(rule=rule(metricsQuery="mean(<<.Series>>)"))


@pytest.mark.parametrize("works", [True, False])
@pytest.mark.parametrize("moment", [0, 1, 2])
def test_a_concurrent_edit_is_kept(cluster, autoscale, rule, fatal, moment, works):
    def before(method, _path, _body):
        if method == "PATCH" and len(cluster.writes) == moment and "# Mine" not in cluster.config:
            cluster.edit(f"# Mine\n{cluster.config}")

    cluster.before = before
    assert autoscale(rule=rule() if works else fatal)["succeeded"] == works
    assert (cluster.starts, PENDING in notes(cluster)) == (1, False)
    autoscale(state="absent")
    assert cluster.config == f"# Mine\n{ADAPTER_CONFIG}"


@pytest.mark.parametrize("moment", [0, 1, 2])
def test_two_runs_at_once_both_get_their_rule(cluster, autoscale, moment):
    def before(method, _path, _body):
        if method == "PATCH" and len(cluster.writes) == moment:
            cluster.before = lambda *_: None
            assert autoscale(workload="vllm", metric="memory")["active"]

    add_second_workload(cluster)
    cluster.before = before
    assert autoscale()["active"]
    assert set(json.loads(notes(cluster)[OWNED])["rules"]) == {METRIC, "gpufleet_gpu_memory_avg_2m"}
    assert (len(yaml.safe_load(cluster.config)["rules"]), PENDING in notes(cluster)) == (3, False)


def test_a_run_that_begins_while_we_finish_another_keeps_its_way_back(cluster, autoscale, fatal):
    def before(*_request):
        if len(cluster.writes) == 3:  # The first run's write, and our restart and clearing of its note.
            kill_after(cluster, 1)
            with pytest.raises(KilledError):
                autoscale(workload="vllm", rule=fatal)

    add_second_workload(cluster)
    kill_after(cluster, 1)
    with pytest.raises(KilledError):
        autoscale()
    cluster.before = before
    assert (autoscale(state="absent")["error"], cluster.config) == ("", ADAPTER_CONFIG)


def test_a_change_that_another_run_has_undone_is_made_again(cluster, autoscale):
    def before(method, _path, _body):
        if method == "PATCH" and len(cluster.writes) == 2:
            cluster.before = lambda *_: None
            notes(cluster).clear()
            cluster.edit(ADAPTER_CONFIG)

    cluster.before = before
    assert (autoscale()["active"], METRIC in cluster.config) == (True, True)


def test_no_rule_is_removed_from_an_adapter_that_is_down(cluster, autoscale):
    autoscale()
    cluster.deployment["status"]["availableReplicas"] = 0
    assert "it has no ready pod" in autoscale(state="absent")["error"]
    assert (cluster.hpa, METRIC in cluster.config, cluster.starts) == (None, True, 1)


@pytest.mark.parametrize("cluster", [{"cce": True}], indirect=True)
def test_cces_own_metrics_need_no_rule_in_the_users_configmap(cluster, autoscale):
    cluster.add_hpa("theirs", "x", "built_in")
    cluster.frozen_list, cluster.running.listed = True, {"nodes/built_in": None}
    cluster.edit(ADAPTER_CONFIG)
    assert autoscale(check=True)["error"] == ""


def test_a_rule_by_pattern_takes_its_metrics_along(cluster, autoscale, rule):
    """The site's rule has no series here, so nothing is left to serve."""
    cluster.samples = [sample for sample in cluster.samples if "FREE" not in sample[0]["__name__"]]
    autoscale(rule=rule(seriesQuery='{__name__=~"DCGM.*"}', name={}), metric="DCGM_FI_DEV_GPU_UTIL")
    assert (autoscale(state="absent")["error"], cluster.config) == ("", ADAPTER_CONFIG)


def test_prometheus_tells_what_a_renaming_pattern_would_redefine(cluster, refused, rule):
    cluster.add_hpa("theirs", "x", "site_free_memory", "team")
    cluster.recorded = [({"__name__": "raw_site_free_memory", "pod": "triton-1", "namespace": "default"}, 1)]
    renaming = rule(seriesQuery='{__name__=~"raw_.*"}', name={"matches": "^raw_(.*)"})
    assert "different rule for site_free_memory" in refused(rule=renaming, metric="load")


def test_a_rollback_is_not_claimed_once_its_note_is_gone(cluster, autoscale, fatal):
    def before(*_request):
        if len(cluster.writes) == 2:
            notes(cluster).pop(PENDING, None)

    cluster.before = before
    failure = autoscale(rule=fatal)["failure"]
    assert (failure["rolled_back"], "is not undone" in failure["cause"], "card" in cluster.config) == (
        False,
        True,
        True,
    )


@pytest.mark.parametrize("works", [True, False])
def test_a_rule_that_another_tool_reverts_at_once(cluster, autoscale, rule, works):
    def before(*_request):
        if len(cluster.writes) == (1 if works else 2) and cluster.config != reverted:
            cluster.edit(reverted)

    cluster.prometheus_reachable = works
    autoscale(rule=rule())
    reverted, cluster.before = cluster.config, before
    cluster.writes.clear()
    outcome = autoscale(metric="memory") if works else autoscale(rule=rule(metricsQuery="mean(up)"))
    assert ("out of the ConfigMap rules again" if works else "is restored") in outcome["error"]
    assert cluster.config == reverted


def test_a_chart_that_was_only_rendered_draws_the_warning_too(cluster, autoscale):
    cluster.configmap["metadata"]["labels"] = {
        "app.kubernetes.io/managed-by": "Helm",
        "app.kubernetes.io/instance": "x",
    }
    assert "The Helm release x owns" in autoscale(check=True)["notes"][0]


def test_the_operators_edit_of_a_served_rule_gets_its_restart(cluster, autoscale, rule):
    install(cluster, with_rules(rule(series="DCGM_FI_DEV_FB_USED")))
    cluster.edit(with_rules(rule()))
    assert (autoscale(rule=rule())["values"], autoscale(rule=rule())["changed"]) == ({"triton-1": 25}, False)


def test_an_edit_beside_our_rule_gets_no_restart(cluster, autoscale):
    autoscale()
    cluster.edit(f"# Mine\n{cluster.config}")
    assert (autoscale()["changed"], cluster.starts) == (False, 1)


def test_helms_configmap_draws_a_warning_and_a_reverted_rule_comes_back(cluster, autoscale):
    cluster.configmap["metadata"]["annotations"] = {"meta.helm.sh/release-name": "metrics"}
    assert "The Helm release metrics owns the ConfigMap" in autoscale()["notes"][0]
    install(cluster, ADAPTER_CONFIG)
    assert (autoscale()["active"], cluster.starts) == (True, 1)


def test_an_edit_that_the_adapter_has_not_read_gets_its_restart(cluster, autoscale, rule):
    cluster.edit(yaml.safe_dump({"rules": [rule()]}))
    assert autoscale(rule=rule())["changes"][0] == "restart monitoring/adapter, which had not read an edit"
    assert (autoscale(rule=rule())["changed"], cluster.starts) == (False, 1)


def test_no_restart_loads_an_edit_that_would_stop_an_hpa(cluster, refused):
    cluster.add_hpa("other", "other", "site_free_memory")
    cluster.edit(ADAPTER_CONFIG.replace("site_free", "renamed"))
    assert "would take it from the HPA default/other" in refused()


@pytest.mark.parametrize("text", ["rules:\n  custom: []\n", "rules: [", "rule: []\n", "rules:\n- {id: 1}\n"])
def test_no_restart_onto_a_configuration_that_is_already_broken(cluster, refused, text):
    cluster.edit(text)
    assert "could not start with its ConfigMap as it is" in refused()


def test_what_we_may_not_restart_is_not_edited(cluster, refused):
    cluster.before = lambda method, path, _body: (
        method == "PATCH" and "deployments" in path and status(403, "forbidden")
    )
    assert "forbidden" in refused()


@pytest.mark.parametrize("key", [PENDING, OWNED])
def test_a_note_of_a_newer_release_is_not_touched(cluster, refused, key):
    cluster.configmap["metadata"]["annotations"] = {key: '{"format": 2}'}
    assert "newer release" in refused()


def test_the_operators_own_rule_is_used_and_never_removed(cluster, autoscale, rule):
    install(cluster, with_rules(rule()))
    assert autoscale(rule=rule())["changes"] == ["create the HPA default/triton"]
    assert autoscale(rule=rule(), state="absent")["changes"] == ["delete the HPA default/triton"]
    assert (cluster.config, cluster.starts) == (with_rules(rule()), 0)


def test_another_rule_for_the_metric_is_overridden_only_on_request(cluster, autoscale, refused, rule):
    theirs = with_rules(rule(series="DCGM_FI_DEV_FB_USED"))
    install(cluster, theirs)
    assert "set gpu_autoscaling_take_over" in refused(rule=rule())
    assert autoscale(rule=rule(), take_over=True)["values"] == {"triton-1": 25}
    assert not autoscale(rule=rule())["changed"]
    autoscale(state="absent")
    assert cluster.config == theirs


def test_a_metric_that_an_hpa_gets_from_a_pattern_is_not_redefined(cluster, autoscale, refused, rule):
    install(cluster, with_rules(rule(seriesQuery='{__name__=~"DCGM.*"}', name={})))
    cluster.add_hpa("theirs", "x", "DCGM_FI_DEV_GPU_UTIL", "team")
    assert "different rule" in refused(rule=rule(name={}))
    assert "also applies to the HPA team/theirs" in autoscale(rule=rule(name={}), take_over=True)["notes"][0]


@pytest.mark.parametrize("reachable", [True, False])
@pytest.mark.parametrize("names", ["DCGM_FI_DEV_GPU_UTIL|DCGM_FI_DEV_FB_USED", "DCGM.*"])
def test_nor_is_one_that_our_rule_gives_on_the_side(cluster, autoscale, refused, rule, names, reachable):
    install(cluster, with_rules(rule(series="DCGM_FI_DEV_FB_USED", name={})))
    cluster.add_hpa("theirs", "x", "DCGM_FI_DEV_FB_USED", "team")
    cluster.prometheus_reachable = reachable
    wide, narrow = (rule(seriesQuery=f'{{__name__=~"{text}"}}', name={}) for text in (names, ".*_UTIL"))
    assert "different rule for DCGM_FI_DEV_FB_USED" in refused(rule=wide, metric="DCGM_FI_DEV_GPU_UTIL")
    assert autoscale(rule=narrow, metric="DCGM_FI_DEV_GPU_UTIL")["active"]


def test_a_lost_connection_still_gives_an_outcome(cluster, autoscale):
    def before(*_request):
        if cluster.writes:
            raise AnsibleConnectionFailure("timed out")

    cluster.before = before
    outcome = autoscale()
    assert (outcome["changed"], outcome["failure"]["cause"]) == (True, "localhost cannot be reached: timed out.")
    assert "monitoring/adapter is unfinished" in outcome["notes"][0]


def test_a_later_rule_that_would_silently_win_is_noticed(cluster, autoscale, refused, rule):
    autoscale()
    install(cluster, cluster.config.replace("# The end.", f"  - {json.dumps(rule(METRIC))}"))
    assert "different rule" in refused()


def test_the_same_name_on_another_resource_is_no_rival(cluster, autoscale, rule):
    install(cluster, with_rules(rule(resources={"overrides": {"hostname": {"resource": "node"}}})))
    cluster.add_hpa("theirs", "x", "mine", "team")
    assert autoscale(rule=rule())["active"]


def test_our_rule_is_the_operators_once_they_edit_it(cluster, autoscale):
    autoscale()
    install(cluster, edited := cluster.config.replace("[2m]", "[3m]"))
    assert "has been edited since" in autoscale(state="absent")["notes"][0]
    assert (cluster.config, notes(cluster)) == (edited, {})


def test_a_shared_rule_goes_with_its_last_user(cluster, autoscale):
    add_second_workload(cluster)
    assert (autoscale()["active"], autoscale(workload="vllm")["active"], cluster.starts) == (True, True, 1)
    assert autoscale(state="absent")["notes"] == [f"The rule for {METRIC} stays: the HPA default/vllm uses it."]
    autoscale(workload="vllm", state="absent")
    assert (cluster.config, notes(cluster), cluster.starts) == (ADAPTER_CONFIG, {}, 2)


def test_a_rule_stays_for_anybodys_hpa_on_any_of_its_metrics(cluster, autoscale, rule):
    both = rule(seriesQuery='{__name__=~"DCGM_FI_DEV_GPU_UTIL|DCGM_FI_DEV_FB_USED"}', name={})
    autoscale(rule=both, metric="DCGM_FI_DEV_GPU_UTIL")
    cluster.add_hpa("theirs", "x", "DCGM_FI_DEV_FB_USED", "team")
    assert "team/theirs uses it" in autoscale(state="absent")["notes"][0]


def test_a_rule_by_pattern_is_not_taken_from_an_hpa(cluster, autoscale, rule):
    autoscale(rule=rule(seriesQuery='{__name__=~"DCGM.*"}', name={}), metric="DCGM_FI_DEV_GPU_UTIL")
    cluster.add_hpa("theirs", "x", "DCGM_FI_DEV_FB_USED", "team")
    assert "team/theirs uses it" in autoscale(state="absent")["notes"][0]
    del cluster.objects["horizontalpodautoscalers", "team", "theirs"]
    assert (autoscale(state="absent")["succeeded"], cluster.config) == (True, ADAPTER_CONFIG)


def test_changing_the_metric_takes_the_old_rule_away(cluster, autoscale):
    autoscale()
    plan = autoscale(metric="memory", check=True)["changes"]
    assert autoscale(metric="memory")["changes"] == plan
    assert (METRIC in cluster.config, f"remove the rule for {METRIC}" in plan) == (False, True)


@pytest.mark.parametrize("cluster", [{"config": "rules: []\n"}], indirect=True)
def test_an_adapter_with_no_rules_serves_no_api_and_that_is_no_fault(cluster, autoscale):
    assert autoscale()["active"]
    assert (autoscale(state="absent")["succeeded"], cluster.config) == (True, "rules: []\n")
