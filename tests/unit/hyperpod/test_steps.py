"""The platform's operations and the planner, on the stand-in and on the real drain logic over an imaginary Slurm."""

from types import SimpleNamespace

import pytest
from ansible_collections.gpufleet.cluster.plugins.module_utils._errors import FleetError
from ansible_collections.gpufleet.cluster.plugins.module_utils._fleet.marking import Marking
from ansible_collections.gpufleet.cluster.plugins.module_utils._fleet.member import Member
from ansible_collections.gpufleet.cluster.plugins.module_utils._hyperpod.api import HyperPod
from ansible_collections.gpufleet.cluster.plugins.module_utils._hyperpod.model import Cluster as Described
from ansible_collections.gpufleet.cluster.plugins.module_utils._hyperpod.model import Instance
from ansible_collections.gpufleet.cluster.plugins.module_utils._slurm import drain, refusals, reservation
from ansible_collections.gpufleet.cluster.plugins.module_utils._slurm.model import Job, Node, Reservation
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._hyperpod.record import Record
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._hyperpod.schedulers import Kubernetes
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._hyperpod.view import View
from hyperpod_site import DEFAULTS, Site
from standins.action import KilledError
from standins.sagemaker.cluster import Cluster, group

DELETE, TAG = "BatchDeleteClusterNodes", "gpufleet:adding:gpu"
FIRST, SECOND, THIRD, FOURTH, FIFTH, SIXTH = (f"ip-10-1-0-{number}" for number in range(12, 18))


def test_a_node_is_found_by_name_address_or_id_and_a_rerun_finds_it_gone(pod):
    site, server = pod()
    names = [FIRST, "10.1.0.13", server.ids()[2].upper()]
    result = site.remove(*names)
    assert (list(result["details"]), list(site.slurm), len(server.ids())) == ([FIRST, SECOND, THIRD], [FOURTH], 1)
    assert "still billed" in result["notes"][0]
    assert result["notes"][1].endswith("brings the nodes back:\n  gpu: 1")
    assert site.select(*names) == []
    with pytest.raises(FleetError, match="not in the cluster"):
        site.select("ip-10-1-0-99")


def test_a_thousand_nodes_cost_eleven_requests_and_few_modules(pod):
    site, server = pod(1001, continuous=True)
    assert len(site.remove(group="gpu", count=1)["details"]) == 1000
    assert (len(server.requests(DELETE)), server.requests("DescribeClusterNode")) == (11, [])
    assert len(site.modules) < 10


@pytest.mark.parametrize("lingers", [False, True])
@pytest.mark.parametrize("selection", [{"group": "gpu", "count": 20}, {"idle": True, "max_unavailable": 110}])
def test_a_removal_killed_between_two_batches_finishes_and_takes_no_more(pod, lingers, selection):
    site, server = pod(130)
    site.lingers = lingers
    staying = server.ids()[:20]
    with site.kill_when(lambda: server.requests(DELETE)):
        site.remove(**selection)
    assert len(server.requests(DELETE)) == 1
    assert not site.remove(**selection)["failures"]
    assert server.ids() == staying
    assert site.select(group="gpu", count=20) == []


def test_an_idle_removal_killed_while_its_instances_shut_down_takes_no_more(pod):
    site, server = pod(8, continuous=True)
    names = site.close(site.select(idle=True, max_unavailable=2))
    server.connect().call(DELETE, ClusterName=Cluster.name, NodeIds=server.ids()[6:])
    assert site.select(idle=True, max_unavailable=2) == names
    assert (site.step("withdraw", names)["changed"], len(server.ids())) == (False, 6)


def test_a_shrink_that_was_waiting_for_a_job_goes_on_waiting(pod):
    site, _ = pod()
    (name,) = site.close(site.select(group="gpu", count=3))
    site.occupy(name)
    assert site.select(group="gpu", count=3) == [name]


def test_a_group_can_go_to_zero_and_stay_there(pod):
    site, server = pod(2)
    site.remove(group="gpu", count=0)
    assert (server.ids(), site.select(group="gpu", count=0)) == ([], [])


def test_groups_are_instance_groups_and_not_partitions(pod):
    site, _ = pod(groups=[group("main", 1), group("gpu", 1), group("gpu-b", 2)])
    found = site.survey("status")
    assert found["cluster"]["groups"] == {"gpu": ["ip-10-1-0-11"], "gpu-b": [FIRST, SECOND]}
    assert found["facts"]["Groups"] == "main 1 of 1, gpu 1 of 1, gpu-b 2 of 2"
    assert site.select(group="gpu-b", count=1) == [SECOND]


def test_a_login_node_in_a_partition_is_never_idle_nor_selectable(pod):
    site, server = pod(groups=[group("main", 1), group("gpu-front", 1), group("gpu", 1)])
    site.records["login_group"] = "gpu-front"
    assert site.select(idle=True) == [FIRST]
    for name, what in (("10.1.0.11", "a login node"), (server.ids("main")[0], "a Slurm controller")):
        with pytest.raises(FleetError, match=what):
            site.select(name)


def test_a_login_group_is_told_by_its_name_if_the_parameters_name_only_the_controller(pod):
    site, _ = pod(groups=[group("main", 1), group("gpu-login", 1), group("gpu", 1)])
    site.records["controller_group"] = "main"
    assert site.select(idle=True) == [FIRST]


def test_a_name_means_the_instance_at_its_address(pod):
    site, server = pod(2)
    first, _ = server.ids()
    site.slurm[FIRST].address, site.slurm[SECOND].address = "10.1.0.13", "10.1.0.12"
    site.occupy(SECOND)
    assert (list(site.remove(FIRST)["details"]), server.ids()) == ([FIRST], [first])


def test_a_listed_name_whose_instance_is_gone_does_not_stand_for_another(pod):
    site, _ = pod(1)
    site.slurm = {"gpu-7": Node("gpu-7", address="10.1.0.12"), FIRST: Node(FIRST, "UNKNOWN", address="10.1.0.99")}
    assert site.select(FIRST) == []


@pytest.mark.parametrize(("working", "stale"), [("gpu-7", "gpu-3"), ("gpu-7", FIRST)])
def test_a_deleted_nodes_marker_does_not_take_the_next_instance_at_its_address(pod, working, stale):
    site, _ = pod(1)
    site.slurm = {name: Node(name, address="10.1.0.12") for name in (working, stale)}
    site.occupy(working)
    site.update([stale], "DRAIN", "gpufleet/1 removing: ann")
    site.update([stale], "DOWN", "gpufleet/1 removing: ann")
    assert site.select(group="gpu", count=1) == []


def test_a_running_instance_that_slurm_does_not_list_is_refused_and_a_failed_one_can_go(pod):
    site, server = pod()
    del site.slurm[FIRST], site.slurm[SECOND]
    server.cluster.of("gpu")[1].become("Failure")
    with pytest.raises(FleetError, match="an instance that Slurm does not list"):
        site.select(server.ids()[0])
    assert list(site.remove(server.ids()[1])["details"]) == [SECOND]


def test_the_controller_of_another_cluster_is_refused(pod):
    site, _ = pod()
    site.records["cluster_arn"] = Cluster.arn[:-1] + "0"
    with pytest.raises(FleetError, match="It is the controller of"):
        site.select(FIRST)


def test_addresses_come_from_the_controller_if_the_listing_has_none(pod):
    site, server = pod()
    server.calls.lists_host_names = False
    site.records["addresses"] = {node.id: node.address for node in server.cluster.nodes}
    assert (list(site.remove(FIRST)["details"]), server.requests("DescribeClusterNode")) == ([FIRST], [])


def test_the_plan_refuses_what_would_fail_later(pod):
    site, server = pod()
    site.slurm[FIRST].reservations = [Reservation("course", [FIRST], [])]
    site.slurm[SECOND].queued_jobs = [Job("8", "PENDING", "bob", "", [], [SECOND])]
    site.update([THIRD], "DOWN", "Action:Reboot")
    names = site.select(FIRST, SECOND, THIRD, FOURTH, check_mode=True, take_over=True)
    causes = [found["cause"] for found in site.step("plan_withdraw", names)["failures"].values()]
    assert [cause[:22] for cause in causes] == [
        "It is in the reservati",
        "Queued job 8 (bob) ask",
        "HyperPod is recovering",
    ]
    assert not server.requests(DELETE)
    site.select(FOURTH)
    server.denied = {DELETE}
    with pytest.raises(FleetError, match=f"AWS denies sagemaker:{DELETE}"):
        site.step("plan_withdraw", [FOURTH])


def test_a_queued_job_that_ends_with_its_node_is_named(pod):
    site, _ = pod()
    for name in (FIRST, SECOND):
        site.slurm[name].queued_jobs = [Job(name, "PENDING", "bob", "", [], [name])]
    names = site.close(site.select(FIRST, SECOND, on_timeout="force"))
    site.occupy(SECOND)
    disturbed = site.step("withdraw", names)["disturbed"]
    assert [(job["id"], job["fate"]) for jobs in disturbed.values() for job in jobs] == [(FIRST, "ended by force")]


@pytest.mark.parametrize("state", ["drained", "down", "resumed"])
@pytest.mark.parametrize(("base", "flags"), [("IDLE", ["FAIL"]), ("DOWN", []), ("IDLE", ["DRAIN"])])
@pytest.mark.parametrize("reason", ["Action:Replace", "Action:Reboot"])
def test_no_option_makes_slurm_drain_touch_a_recovery(state, base, flags, reason):
    request = drain.Request(["n1"], state, Marking("ann", take_over=True), force=True)
    planned = drain.plan({"n1": Node("n1", base, flags, reason)}, request, {})
    assert (planned.changed, planned.failures) == ([], {"n1": refusals.recovering(reason)})


def test_the_end_of_a_smoke_job_leaves_a_recovery_alone():
    held, updates = [Reservation("gpufleet_proving_1", ["n1", "n2"], [])], []
    reasons = {"n1": "Action:Replace", "n2": "bad fan"}
    nodes = {name: Node(name, "DOWN", [], reason, reservations=held) for name, reason in reasons.items()}
    slurm = SimpleNamespace(update=lambda names, *_, **__: updates.extend(names), run=lambda *_: None)
    reservation.dissolve(slurm, nodes, held[0].name, "gpufleet/1 joining: ann")
    assert updates == ["n2"]


def test_what_happens_during_a_cluster_update_is_seen_before_the_delete(pod):
    site, server = pod()
    names = site.close(site.select(FIRST, SECOND, THIRD, FOURTH))
    kept, replaced = server.ids()[:3], server.cluster.of("gpu")[3]
    old = replaced.id
    server.cluster.become("Updating")
    server.cluster.terminate(replaced, "replacing")

    def meanwhile(module):
        site.meanwhile = lambda module: None
        site.resume([FIRST])
        site.occupy(SECOND)
        site.update([THIRD], "DRAIN", "Action:Replace")

    site.meanwhile = meanwhile
    result = site.step("withdraw", names)
    assert (sorted(result["failures"]), server.ids()) == ([FIRST, SECOND, THIRD], kept)
    assert server.requests(DELETE)[0]["NodeIds"] == [replaced.id] != [old]


def test_a_node_is_down_before_its_instance_goes_and_a_refused_one_fails_alone(pod):
    site, server = pod()
    site.lingers, server.cluster.refusing[server.ids()[1]] = True, "used"
    result = site.remove(FIRST, SECOND)
    assert (list(result["details"]), list(result["failures"])) == ([FIRST], [SECOND])
    assert site.slurm[FIRST].state == "DOWN+DRAIN"


def test_a_replacement_is_not_reported_as_a_deletion(pod):
    site, server = pod()
    server.cluster.terminate(server.cluster.of("gpu")[0], "replacing")
    assert "new instance" in site.remove(FIRST)["failures"][FIRST]["cause"]


def test_the_successor_of_an_instance_that_was_going_is_not_deleted_in_its_place(pod):
    site, server = pod()
    site.update([FIRST], "DRAIN", "gpufleet/1 drained: bob")
    server.cluster.terminate(server.cluster.of("gpu")[0], "replacing")
    names = site.close(site.select(server.ids()[0]))
    site.wait()
    assert "Another run has marked it" in site.step("withdraw", names)["failures"][FIRST]["cause"]
    assert not server.requests(DELETE)


def test_an_instance_that_vanishes_meanwhile_is_not_reported_as_deleted(pod):
    site, server = pod()
    names = site.close(site.select(FIRST))
    server.cluster.nodes.remove(server.cluster.of("gpu")[0])
    assert "if HyperPod is replacing it" in site.step("withdraw", names)["details"][FIRST]


def test_an_update_that_never_ends_fails_each_node(pod):
    site, server = pod()
    server.cluster.become("Updating")
    server.cluster.held = True
    assert "the cluster is Updating" in site.remove(FIRST, hyperpod_timeout=30)["failures"][FIRST]["cause"]


both_modes = pytest.mark.parametrize("continuous", [False, True])


@both_modes
def test_new_nodes_are_closed_before_they_run_and_become_hosts(pod, continuous):
    site, server = pod(continuous=continuous)
    statuses = []
    site.meanwhile = lambda module: module == "slurm_drain" and statuses.append(server.cluster.nodes[-1].status)
    result = site.add(6)
    assert (result["provisioned"], statuses, result["shortfall"]) == ([FIFTH, SIXTH], ["Pending"], "")
    assert [name for name, node in site.slurm.items() if node.intent == "joining"] == [FIFTH, SIXTH]
    assert [(host["name"], host["address"]) for host in result["hosts"]] == [(FIFTH, "10.1.0.16"), (SIXTH, "10.1.0.17")]
    assert server.cluster.tags == {}
    site.resume([FIFTH, SIXTH])
    server.log.clear()
    again = site.add(6)
    assert (again["provisioned"], again["changed"]) == ([], False)
    assert {entry["operation"] for entry in server.log} == {"DescribeCluster", "ListClusterNodes", "ListTags"}


def test_a_starting_node_whose_address_only_the_controller_knows_is_closed_with_no_call_for_it(pod):
    site, server = pod(delay=60)
    server.calls.describes_early, statuses = False, []

    def meanwhile(module):
        site.records["addresses"] = {node.id: node.address for node in server.cluster.nodes if node.id}
        statuses.extend([server.cluster.nodes[-1].status] * (module == "slurm_drain"))

    site.meanwhile = meanwhile
    assert (site.add(6)["provisioned"], statuses) == ([FIFTH, SIXTH], ["Pending"])
    assert server.requests("DescribeClusterNode") == []


def test_an_add_goes_past_the_fields_that_are_declared_read_only(pod):
    site, server = pod()
    server.new_group_fields = {"Health": "Good"}
    assert site.add(5, hyperpod_read_only_fields=["InstanceGroups.Health"])["provisioned"] == [FIFTH]


@both_modes
@pytest.mark.parametrize("pause", [0, 100])
@pytest.mark.parametrize("writes", range(1, 6))
def test_an_add_killed_after_any_write_is_finished_by_the_next(pod, monkeypatch, continuous, pause, writes):
    site, server = pod(continuous=continuous, delay=3)
    made = []

    def deadly(function):
        def counting(self, name, *arguments, **request):
            result = function(self, name, *arguments, **request)
            made.extend([name] * name.startswith(("Add", "Delete", "Batch", "Update", "slurm_drain")))
            if len(made) == writes:
                raise KilledError
            return result

        return counting

    with monkeypatch.context() as patch:
        patch.setattr(HyperPod, "call", deadly(HyperPod.call))
        patch.setattr(Site, "require", deadly(Site.require))
        with pytest.raises(KilledError):
            site.add(6)
    assert (TAG in server.cluster.tags) == (1 < writes < 5)
    site.wait(pause)
    assert site.add(6)["provisioned"] == [FIFTH, SIXTH]
    assert (len(server.ids()), server.cluster.tags) == (6, {})
    assert [name for name, node in site.slurm.items() if not node.open] == [FIFTH, SIXTH]


def test_a_job_that_got_on_is_listed_and_its_node_waits_for_the_next_run(pod):
    site, server = pod()
    with site.kill_when(lambda: server.requests("UpdateCluster")):
        site.add(6)
    site.wait()
    assert "An add to gpu is unfinished" in site.survey("status")["obstacles"][0]
    site.occupy(FIFTH)
    result = site.add(6)
    assert (result["provisioned"], site.slurm[FIFTH].intent) == ([SIXTH], "joining")
    assert [(job["id"], job["user"]) for job in result["intruders"][FIFTH]] == [("7", "bob")]
    assert result["shortfall"].startswith(f"{FIFTH} stays closed")
    assert result["occupied"] == [FIFTH]
    site.resume([SIXTH])
    site.slurm[FIFTH].jobs.clear()
    assert site.add(6)["provisioned"] == [FIFTH]


def test_a_node_that_hyperpod_opens_again_while_it_starts_is_closed_again(pod):
    site, _ = pod()

    def reopen_once(module):
        if FIFTH in site.slurm and site.slurm[FIFTH].closed:
            site.resume([FIFTH])
            site.meanwhile = lambda module: None

    site.meanwhile = reopen_once
    assert site.add(5)["provisioned"] == [FIFTH]
    assert (site.slurm[FIFTH].closed, site.modules.count("slurm_drain")) == (True, 2)


def test_the_watch_outlasts_a_controller_that_is_restarting(pod):
    site, server = pod()
    outages = [FleetError("Unable to contact slurm controller.")] * 3

    def restarting(module):
        if server.requests("UpdateCluster") and outages:
            raise outages.pop()

    site.meanwhile = restarting
    assert (site.add(5)["provisioned"], outages) == ([FIFTH], [])


def test_with_too_little_capacity_the_rest_go_on_and_a_late_node_is_proven_alone(pod):
    site, server = pod(continuous=True)
    site.capacity = 1
    result = site.add(6, hyperpod_timeout=60)
    assert (result["provisioned"], TAG in server.cluster.tags) == ([FIFTH], True)
    assert "Run again to close and prove" in result["shortfall"]
    site.resume([FIFTH])
    site.capacity = 1
    site.wait()
    assert (site.add(6)["provisioned"], site.slurm[FIFTH].open, server.cluster.tags) == ([SIXTH], True, {})


@both_modes
def test_no_node_opens_while_a_rollback_could_still_end_it(pod, continuous):
    site, server = pod(groups=[group("main", 2), group("gpu", 4, MinInstanceCount=4)], continuous=continuous)
    site.is_settled = lambda node: node.address != "10.1.0.17"
    result = site.add(6, hyperpod_timeout=60)
    assert (result["provisioned"], site.slurm[FIFTH].intent) == ([], "joining")
    assert f"{FIFTH} stays closed while HyperPod can still roll" in result["shortfall"]
    del site.is_settled
    assert site.add(6)["provisioned"] == [FIFTH, SIXTH]
    assert len(server.ids()) == 6


def test_a_new_node_that_inherits_a_marker_is_not_passed_over(pod):
    site, _ = pod()
    site.slurm[FIFTH] = Node(FIFTH, "DOWN", ["DRAIN"], "gpufleet/1 removing: ann", address="10.1.0.16")
    assert site.add(5)["provisioned"] == [FIFTH]


def test_a_rollback_is_a_shortfall_and_leaves_nothing(pod):
    site, server = pod()
    site.capacity = 1
    result = site.add(6)
    assert (result["provisioned"], server.cluster.tags, len(server.requests("UpdateCluster"))) == ([], {}, 1)
    assert "rolled gpu back to 4 nodes: Insufficient capacity" in result["shortfall"]


def test_what_was_granted_before_a_refusal_is_still_closed(pod):
    site, server = pod(0, continuous=True)
    server.cluster.quota = 60
    result = site.add(70)
    assert (len(result["provisioned"]), "quota is too low" in result["shortfall"]) == (50, True)


@pytest.mark.parametrize("operation", ["ListTags", "AddTags", "DeleteTags"])
def test_nothing_is_requested_without_the_right_to_keep_the_record(pod, operation):
    site, server = pod()
    server.denied = {operation}
    with pytest.raises(FleetError, match=f"AWS denies sagemaker:{operation}"):
        site.add(5)
    assert (server.requests("UpdateCluster"), server.cluster.tags) == ([], {})


def test_check_mode_plans_the_add_and_a_later_record_is_refused(pod):
    site, server = pod()
    assert site.add(5, check_mode=True)["plan"][0].startswith("grow gpu from 4 to 5 with UpdateCluster")
    assert {entry["operation"] for entry in server.log} == {"DescribeCluster", "ListClusterNodes", "ListTags"}
    server.cluster.tags[TAG] = "format=2 after=1"
    with pytest.raises(FleetError, match="later release"):
        site.add(5)


def test_a_host_of_the_inventory_is_not_added_again_and_a_stranger_cannot_join(pod):
    site, server = pod()
    site.task_vars["groups"]["all"] += [f"{FIRST}.ec2.internal", server.ids()[1]]
    assert [host["name"] for host in site.survey("resume", [FIRST, SECOND, THIRD])["hosts"]] == [THIRD]
    with pytest.raises(FleetError, match="only HyperPod can make one"):
        site.survey("add", ["gpu03"])


def test_the_inventory_plugins_hosts_are_used_unless_they_have_no_address_yet(pod):
    site, server = pod(continuous=True)
    unborn = server.cluster.of("gpu")[2].logical_id
    addresses = {f"{FIRST}@ml": "10.1.0.12", SECOND: "10.1.0.13", unborn: ""}
    site.task_vars = {
        "groups": {"all": [*addresses], "cluster_ml": [*addresses], "state_pending": [SECOND, unborn]},
        "hostvars": {host: {"gpufleet_address": address} for host, address in addresses.items()},
    }
    hosts = site.survey("resume", [FIRST, SECOND, THIRD], cluster_group="cluster_ml")["hosts"]
    assert [host["name"] for host in hosts] == [THIRD]


def instance(number, launched=0, status="Running"):
    return Instance(f"i-{number:017x}", "", "gpu", "", status, "", launched, f"10.1.0.{number}")


@pytest.mark.parametrize("earlier", [3, 200])
def test_the_record_covers_every_new_instance_and_fits_a_tag(pod, earlier):
    _, server = pod()
    old, new, proven = instance(0, 50), [instance(n, 100) for n in range(1, earlier)], instance(255, 100)
    record = Record.covering(new, [old, proven])
    record.save(server.connect(), server.connect().cluster(), "gpu")
    assert all(map(record.covers, [*new, instance(254, 101)]))
    assert (record.covers(old), record.covers(proven)) == (False, earlier == 200)


def test_on_eks_only_this_clusters_instances_are_members():
    def node(name, intent=None, **labels):
        labels = {f"sagemaker.amazonaws.com/{key.replace('_', '-')}": value for key, value in labels.items()}
        return name, {**vars(Member(name, intent=intent, groups=["gpu"])), "labels": labels}

    first, second = (f"hyperpod-{instance(number).id}" for number in (1, 2))
    listed = dict(
        [
            node(first),
            node(second, node_health_status="UnschedulablePendingReboot"),
            node("hyperpod-i-0000dead", "removing"),
            node("hyperpod-i-0000beef", "removing", cluster_name="another"),
            node("ip-10-1-0-1.ec2.internal", "removing"),
        ]
    )
    cluster = Described(Cluster.name, Cluster.arn, "InService", "", "eks", True, {}, {})
    view = View(cluster, [instance(1), instance(2)], listed, {})
    assert {name: member["open"] for name, member in view.members.items()} == {first: True, second: False}
    assert view.remnants == view.unfinished("gpu") == ["hyperpod-i-0000dead"]
    assert list(view.protected) == ["hyperpod-i-0000beef", "ip-10-1-0-1.ec2.internal"]


def test_on_eks_a_job_that_holds_no_gpu_keeps_its_node_from_counting_as_idle():
    name = f"hyperpod-{instance(1).id}"
    listed = {name: vars(Member(name, intent="removing", busy=False, jobs=[{"id": "default/tokenize"}]))}
    view = View(Described(Cluster.name, Cluster.arn, "InService", "", "eks", True, {}, {}), [instance(1)], listed, {})
    assert (view.unfinished("gpu"), view.unfinished("gpu", busy_too=False)) == ([name], [])


def test_on_eks_the_last_look_asks_kubernetes_whatever_busy_says_and_leaves_the_node_object():
    task, asked = SimpleNamespace(check_mode=False), []

    def require(module, options):
        asked.append((module, options["state"], task.check_mode))
        raise FleetError.for_nodes({"n1": {"cause": "It still runs a pod.", "remedy": ""}})

    scheduler = Kubernetes(SimpleNamespace(_task=task, require=require), DEFAULTS, "ann")
    assert list(scheduler.retire({"n1": vars(Member("n1", open=False))}, [])) == ["n1"]
    assert (asked, task.check_mode) == ([("kubernetes_node", "absent", True)], False)
