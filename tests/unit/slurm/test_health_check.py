"""NHC keeps a reason that it finds, so a node that it fails can carry our marker. Such a node stays closed."""

import time
from unittest import mock

import pytest
from ansible_collections.gpufleet.cluster.plugins.action import slurm_drain as action_plugin
from ansible_collections.gpufleet.cluster.plugins.module_utils._errors import FleetError, despite_failures
from ansible_collections.gpufleet.cluster.plugins.module_utils._lock import Lock
from ansible_collections.gpufleet.cluster.plugins.module_utils._slurm import model, smoke
from ansible_collections.gpufleet.cluster.plugins.module_utils._slurm.submission import Job
from ansible_collections.gpufleet.cluster.plugins.module_utils._speed.trial import Trial
from ansible_collections.gpufleet.cluster.plugins.modules import slurm_drain
from standins.action import Action
from standins.listings import slurm as listings
from standins.slurmctld import Controller

INTERVAL = 300
VOUCHED = {"n1": {"vouched_for": True}}


class Site(Controller):
    """Time passes only in sleeps. At each interval, NHC drains the `failing` nodes."""

    def __init__(self, lock_file):
        super().__init__("n1", "n2")
        self.settings.update(HealthCheckInterval=f"{INTERVAL} sec", HealthCheckProgram="/usr/sbin/nhc")
        self.settings["HealthCheckNodeState"] = "ANY"
        self.lock_file, self.failing, self.slept = lock_file, [], 0
        self.health_interval = 0

    def run_nhc_from_cron(self, health_interval=0):
        self.settings.update(HealthCheckInterval="0 sec", HealthCheckProgram=None)
        self.health_interval = health_interval

    def nhc(self, name):
        words = self.machines[name].reason.split()
        kept = " ".join(words) if words and words[0] not in ("none", "NHC:") else "NHC: no /scratch"
        self.run("scontrol", "update", "State=DRAIN", f"NodeName={name}", f"Reason={kept}")

    def sleep(self, seconds):
        self.slept += seconds
        for name in self.failing if self.slept % INTERVAL < seconds else ():
            self.nhc(name)

    def task(self, check_mode=False, **options):
        defaults = {name: spec.get("default") for name, spec in slurm_drain.ARGUMENT_SPEC.items()}
        action = Action()
        action._task.check_mode = check_mode
        action.require = lambda _module, given: slurm_drain.change(defaults | given, check_mode)
        options = {"nodes": "n1,n2", "lock_file": self.lock_file, "health_interval": self.health_interval, **options}
        return despite_failures(lambda: action_plugin.ActionModule.act(action, options))

    def closed(self):
        return [name for name, node in self.machines.items() if "DRAIN" in node.state]


@pytest.fixture
def site(tmp_path, monkeypatch):
    site, now = Site(str(tmp_path / "lock")), time.time()
    monkeypatch.setattr(slurm_drain.client, "Slurm", lambda _prefix: site)
    monkeypatch.setattr(time, "time", lambda: now + site.slept)
    monkeypatch.setattr(time, "monotonic", lambda: site.slept)
    monkeypatch.setattr(time, "sleep", site.sleep)
    site.task()
    return site


def failed_long_ago(site):
    site.nhc("n1")
    site.machines["n1"].stamp = listings.STAMP


def resumed_by_hand(site):
    site.run("scontrol", "update", "NodeName=n1", "State=RESUME")
    site.nhc("n1")


def marked_again(site):
    site.nhc("n1")
    site.task(intent="unhealthy", relabel=True)


def prove(site, names):
    site.task(intent="joining", relabel=True)
    submitter = mock.Mock(run=lambda *_job, **_options: Trial(True, ""), partition_for=lambda *_: "gpu")
    with (
        mock.patch.object(smoke, "Submitter", return_value=submitter),
        mock.patch.object(smoke.blockers, "check"),
        mock.patch.object(smoke.intruders.Watch, "look"),
    ):
        lock = Lock(site.lock_file, 0, "me")
        prover = smoke.Prover(site, lock, "root", "gpufleet/1 joining: me", site.health_interval)
        prover.prove(names, Job("true", 60), None, None)


def proven(site):
    site.nhc("n1")
    prove(site, ["n1", "n2"])


def prove_and_die(site):
    with mock.patch.object(smoke.Prover, "_close"):
        prove(site, ["n1"])


def killed_in_its_smoke_job(site):
    site.nhc("n1")
    prove_and_die(site)


def killed_while_it_waited(site):
    site.nhc("n1")
    site.task(state="resumed", nodes="n1", wait=False)


HISTORIES = [failed_long_ago, resumed_by_hand, marked_again, proven, killed_in_its_smoke_job, killed_while_it_waited]


@pytest.mark.parametrize("history", HISTORIES)
def test_a_node_that_nhc_still_fails_stays_closed_and_the_others_open(site, history):
    history(site)
    site.failing = ["n1"]
    result = site.task(state="resumed")
    assert (site.closed(), result["changed_nodes"], list(result["failures"])) == (["n1"], ["n2"], ["n1"])
    assert "/usr/sbin/nhc" in result["failures"]["n1"]["remedy"]


@pytest.mark.parametrize("history", HISTORIES)
def test_a_node_opens_once_nhc_has_had_its_turn_and_passed_it(site, history, capsys):
    history(site)
    result = site.task(state="resumed")
    assert (site.closed(), result["changed_nodes"], result["failures"]) == ([], ["n2", "n1"], {})
    assert INTERVAL < site.slept < 2 * INTERVAL
    assert "n1: the health check" in capsys.readouterr().out


def test_an_error_after_the_wait_does_not_fail_the_nodes_that_are_open(site):
    def refuse(_command):
        if site.slept:
            raise FleetError("slurmctld does not answer.")

    site.nhc("n1")
    site.meanwhile = refuse
    result = site.task(state="resumed")
    causes = {name: why["cause"] for name, why in result["failures"].items()}
    assert (result["changed_nodes"], causes) == (["n2"], {"n1": "slurmctld does not answer."})


def test_a_probation_does_not_end_the_job_that_a_node_powers_up_for(site):
    site.task(state="resumed")
    job = site.start_job("n1")
    site.machines["n1"].state += ["POWERING_UP", "DRAIN"]
    site.machines["n1"].reason = "gpufleet/1 drained: me"
    site.task(state="resumed", wait=False)
    assert (site.jobs[job].state, site.closed()) == ("RUNNING", ["n1"])


def test_nothing_waits_for_a_failure_that_is_known_to_be_over(site):
    marked_again(site)
    site.slept = 2 * INTERVAL
    site.task(intent="drained", relabel=True)
    site.task(state="resumed")
    assert (site.closed(), site.slept) == ([], 2 * INTERVAL)


def test_nothing_waits_for_our_own_marker_or_what_slurm_adds_to_it(site):
    site.machines["n1"].reason += " : reboot complete"
    site.task(state="resumed")
    assert (site.closed(), site.slept) == ([], 0)


SKIPPED = [
    ("IDLE", {"HealthCheckNodeState": "ALLOC,MIXED,NONDRAINED_IDLE"}),
    ("ALLOCATED", {"HealthCheckNodeState": "CYCLE,IDLE"}),
    ("IDLE", {"HealthCheckNodeState": "START_ONLY", "HealthCheckInterval": "0 sec"}),
    ("IDLE+NOT_RESPONDING", {}),
]


@pytest.mark.parametrize(("state", "settings"), SKIPPED)
def test_silence_is_no_pass_where_slurm_skips_the_check(site, state, settings):
    site.settings.update(settings)
    marked_again(site)
    site.machines["n1"].state = [*state.split("+"), "DRAIN"]
    site.slept = 2 * INTERVAL
    result = site.task(state="resumed")
    assert (site.closed(), site.slept) == (["n1"], 2 * INTERVAL)
    assert "/usr/sbin/nhc" in result["failures"]["n1"]["remedy"]
    assert "fleet_take_over=true" in result["failures"]["n1"]["remedy"]
    site.task(state="resumed", markers=VOUCHED)
    assert site.closed() == []


def test_the_operators_word_does_not_replace_a_verdict_that_will_come(site):
    site.nhc("n1")
    site.failing = ["n1"]
    site.task(state="resumed", markers=VOUCHED)
    assert site.closed() == ["n1"]


@pytest.mark.parametrize(("fails_at_boot", "closed"), [(False, []), (True, ["n1"])])
def test_the_check_at_boot_counts_where_slurm_runs_no_other(site, fails_at_boot, closed):
    site.settings["HealthCheckNodeState"] = "NONDRAINED_IDLE"
    marked_again(site)
    if fails_at_boot:
        site.nhc("n1")
    site.machines["n1"].booted = model.time_in(60)
    site.task(state="resumed")
    assert (site.closed(), site.slept) == (closed, 0)


@pytest.mark.parametrize(("state", "checked"), [("IDLE", "CYCLE,IDLE"), ("IDLE+POWERED_DOWN+NOT_RESPONDING", "ALLOC")])
def test_a_node_opens_if_slurm_checks_it_before_its_next_job(site, state, checked):
    site.settings["HealthCheckNodeState"] = checked
    site.nhc("n1")
    site.machines["n1"].state = [*state.split("+"), "DRAIN"]
    site.task(state="resumed")
    assert site.closed() == []


def marked_by_the_release(site):
    site.machines["n1"].reason = "gpufleet/1 drained: me: see https://ops/1"


def added_to_by_slurm(site):
    site.machines["n1"].reason += " : Not responding"


@pytest.mark.parametrize("history", [marked_by_the_release, added_to_by_slurm, prove_and_die])
@pytest.mark.parametrize("setting", [{"HealthCheckInterval": "0 sec"}, {"HealthCheckProgram": None}])
def test_nothing_waits_where_no_health_check_runs(site, setting, history):
    site.settings.update(setting)
    history(site)
    site.task(state="resumed")
    assert (site.closed(), site.slept) == ([], 0)


def failed_after_slurm_added_to_it(site):
    added_to_by_slurm(site)
    site.nhc("n1")


@pytest.mark.parametrize("history", [*HISTORIES, failed_after_slurm_added_to_it])
def test_a_node_that_nhc_has_failed_from_cron_opens_only_on_the_operators_word(site, history):
    site.run_nhc_from_cron()
    history(site)
    site.slept = 100 * INTERVAL
    result = site.task(state="resumed")
    assert (site.closed(), site.slept) == (["n1"], 100 * INTERVAL)
    assert "fleet_slurm_health_interval" in result["failures"]["n1"]["remedy"]
    site.task(state="resumed", markers=VOUCHED)
    assert site.closed() == []


@pytest.mark.parametrize("history", [*HISTORIES, marked_by_the_release])
@pytest.mark.parametrize("failing", [[], ["n1"]])
def test_crons_next_verdict_is_heard_once_its_interval_is_known(site, history, failing):
    site.run_nhc_from_cron(INTERVAL)
    history(site)
    site.failing = failing
    site.task(state="resumed", markers=VOUCHED)
    assert (site.closed(), INTERVAL < site.slept < 2 * INTERVAL) == (failing, True)


def test_slurms_own_check_does_not_speak_for_a_slower_one_from_cron(site):
    site.settings["HealthCheckInterval"], site.health_interval = "10 sec", INTERVAL
    marked_again(site)
    site.failing, site.slept = ["n1"], 100
    prove(site, ["n1"])
    site.task(state="resumed")
    assert site.closed() == ["n1"]


@pytest.mark.parametrize("state", ["DOWN", "IDLE+POWERED_DOWN", "IDLE+NOT_RESPONDING"])
def test_silence_is_no_pass_where_cron_does_not_reach_a_node(site, state):
    site.run_nhc_from_cron(INTERVAL)
    marked_again(site)
    site.machines["n1"].state, site.machines["n1"].booted = [*state.split("+"), "DRAIN"], model.time_in(60)
    site.slept = 2 * INTERVAL
    assert "fleet_take_over=true" in site.task(state="resumed")["failures"]["n1"]["remedy"]


def test_time_before_a_boot_is_no_probation_under_cron(site):
    site.run_nhc_from_cron(INTERVAL)
    marked_again(site)
    site.failing, site.slept = ["n1"], 2 * INTERVAL
    site.machines["n1"].booted = model.time_in(-5)
    prove(site, ["n1"])
    site.task(state="resumed")
    assert site.closed() == ["n1"]


@pytest.mark.parametrize("why", ["fans", "see //", "a // : b"])
def test_the_seal_is_no_part_of_the_reason(site, why):
    site.task(reason=why)
    assert site.nodes()["n1"].reason.endswith(f": {why}")
    site.nhc("n1")
    assert site.nodes()["n1"].reason.endswith(f": {why}")


@pytest.mark.parametrize(
    ("options", "failed", "closed"),
    [
        ({"wait": False}, ["n1"], ["n1"]),
        ({"timeout": 60}, ["n1"], ["n1"]),
        ({"take_over": True}, [], []),
        ({"check_mode": True}, [], ["n1", "n2"]),
    ],
)
def test_a_task_that_is_not_to_wait_answers_at_once(site, options, failed, closed):
    site.nhc("n1")
    assert (list(site.task(state="resumed", **options)["failures"]), site.closed(), site.slept) == (failed, closed, 0)
