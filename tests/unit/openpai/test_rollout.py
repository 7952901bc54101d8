"""Stop, push and start, against the paictl stand-in."""

import json

import pytest
from ansible_collections.gpufleet.cluster.plugins.module_utils._errors import FleetError
from ansible_collections.gpufleet.cluster.plugins.module_utils._pai import paictl, pending
from ansible_collections.gpufleet.cluster.plugins.module_utils._pai.rollout import Rollout
from ansible_collections.gpufleet.cluster.plugins.module_utils._transcript import Transcript
from standins.paictl import ADMIN_PASSWORD

OLD, NEW = "gpu01 gpu02", "gpu01 gpu02 gpu03"
RESTART = [
    "stop rest-server hivedscheduler job-exporter",
    "push",
    "start cluster-configuration hivedscheduler rest-server",
    "start job-exporter",
]


def apply(params, transcript=None):
    return Rollout(params, transcript or Transcript()).apply()


def scheduling(dev_box):
    return {dev_box.services.get(name) for name in ("hivedscheduler", "rest-server")}


class Killed(Transcript):
    """Dies as it announces a step."""

    def __init__(self, step):
        super().__init__()
        self._step = step

    def say(self, text):
        if self._step in text:
            raise KeyboardInterrupt


def test_a_change_restarts_once_and_keeps_the_clusters_other_files(dev_box):
    others = {"config.yaml": "user: newer\n", "k8s-role-definition.yaml": "a", "kubernetes-configuration.yaml": "b"}
    dev_box.push(others)
    result = apply(dev_box.growing())
    assert dev_box.calls == RESTART
    assert dev_box.pushed == {**dev_box.grown, **others}
    assert dev_box.local == dev_box.grown
    assert set(dev_box.services.values()) == {NEW}
    assert len(result["backups"]) == 2
    assert pending.load(str(dev_box.config)) is None


def test_nothing_restarts_if_the_cluster_has_the_configuration(dev_box):
    assert not apply(dev_box.params(based_on="outdated"))["changed"]
    dev_box.push(dev_box.grown)
    assert apply(dev_box.growing())["changed"]
    assert (dev_box.local, dev_box.calls) == (dev_box.grown, [])


def test_a_change_that_is_based_on_nothing_is_not_silently_dropped(dev_box):
    for params in (dev_box.params(restart=True), {**dev_box.growing(), "based_on": None}):
        with pytest.raises(FleetError, match="based_on"):
            apply(params)


def test_a_push_during_the_stop_is_not_overwritten(dev_box):
    theirs = {paictl.SERVICES: dev_box.original[paictl.SERVICES] + "webportal: {}\n"}
    colleague = Transcript()
    colleague.say = lambda text: text.startswith("Stopping") and dev_box.push(theirs)
    with pytest.raises(FleetError, match=r"while the services stopped, which stays\. Our change is undone"):
        apply(dev_box.growing(), colleague)
    assert (dev_box.pushed, dev_box.local) == ({**dev_box.original, **theirs}, dev_box.original)
    assert scheduling(dev_box) == {OLD}


def test_a_push_since_the_pull_is_a_conflict(dev_box):
    params = dev_box.growing()
    dev_box.push({"config.yaml": "user: newer\n"})
    with pytest.raises(FleetError, match="Somebody has pushed") as error:
        apply(params)
    assert error.value.result["conflict"]
    assert (dev_box.local, dev_box.calls) == (dev_box.original, [])


@pytest.mark.parametrize(
    ("command", "do", "cause"),
    [
        ("start hivedscheduler", "hang", "did not end in 2 s: .*not ready yet"),
        ("start rest-server", "fail", r"as admin/\*+\. Have retried"),
        ("start rest-server", "skip", "skipped a service"),
        ("push", "skip", "does not hold what was pushed"),
    ],
)
def test_a_failure_brings_everything_back(dev_box, command, do, cause):
    dev_box.set_faults({command: {"do": do, "if_listed": "gpu03"}})
    with pytest.raises(FleetError, match=f"{cause}.*Our change is undone") as error:
        apply(dev_box.growing(timeout=2 if do == "hang" else 30))
    assert ADMIN_PASSWORD not in str(error.value)
    assert dev_box.local == dev_box.pushed == dev_box.original
    assert set(dev_box.services.values()) == {OLD}
    assert scheduling(dev_box) == {OLD}
    assert pending.load(str(dev_box.config)) is None


def test_a_failed_restore_says_so_and_the_next_run_finishes_it(dev_box):
    dev_box.set_faults({"start rest-server": {"do": "fail"}})
    with pytest.raises(FleetError, match="JOB SUBMISSION MAY BE DOWN"):
        apply(dev_box.growing())
    dev_box.set_faults({})
    dev_box.alter(lambda state: state["labels"].pop("gpu02"))  # So cluster-configuration fails from now on.
    notes = apply(dev_box.params())["notes"]
    assert "Start cluster-configuration by hand" in notes[0]
    assert "Gave up an earlier change" in notes[1]
    assert dev_box.local == dev_box.pushed == dev_box.original
    assert scheduling(dev_box) == {OLD}


def test_job_exporter_alone_undoes_nothing(dev_box):
    dev_box.set_faults({"start job-exporter": {"do": "fail"}})
    assert "Start job-exporter by hand" in apply(dev_box.growing())["notes"][0]
    assert scheduling(dev_box) == {NEW}


@pytest.mark.parametrize("step", ["Stopping", "Pushing", "Starting cluster-configuration", "Starting job-exporter"])
def test_the_next_run_finishes_after_a_kill(dev_box, step):
    with pytest.raises(KeyboardInterrupt):
        apply(dev_box.growing(), Killed(step))
    assert pending.path(str(dev_box.config)).stat().st_mode & 0o777 == 0o600
    assert "Finished an earlier change" in apply(dev_box.params())["notes"][0]
    assert dev_box.local == dev_box.pushed == dev_box.grown
    assert set(dev_box.services.values()) == scheduling(dev_box) == {NEW}
    assert dev_box.calls.count("push") == 1
    assert RESTART[0] not in dev_box.calls[dev_box.calls.index("push") :]  # One pause is enough.


def test_a_push_after_a_kill_is_not_overwritten(dev_box):
    with pytest.raises(KeyboardInterrupt):
        apply(dev_box.growing(), Killed("Pushing"))
    theirs = {paictl.SERVICES: dev_box.original[paictl.SERVICES] + "webportal: {}\n"}
    dev_box.push(theirs)
    assert "Gave up" in apply(dev_box.params())["notes"][0]
    assert dev_box.pushed == {**dev_box.original, **theirs}
    assert dev_box.local == dev_box.original
    assert scheduling(dev_box) == {OLD}


def test_a_note_is_not_settled_on_another_cluster(dev_box):
    pending.Pending("another", dev_box.original, dev_box.grown, {}, {}).save(str(dev_box.config))
    with pytest.raises(FleetError, match="wrong cluster"):
        apply(dev_box.params())
    assert dev_box.calls == []


@pytest.mark.parametrize(("content", "cause"), [(json.dumps({"format": 2}), "later release"), ("[", "damaged")])
def test_a_note_that_we_cannot_read_stops_the_run(dev_box, content, cause):
    path = pending.path(str(dev_box.config))
    path.parent.mkdir()
    path.write_text(content)
    with pytest.raises(FleetError, match=cause):
        apply(dev_box.growing())


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda box: box.program.unlink(), "There is no program"),
        (lambda box: box.program.write_text("#!/no/python2\n"), "interpreter on its first line"),
        (lambda box: box.alter(lambda state: state["maps"].clear()), "has no OpenPAI configuration"),
        (lambda box: box.alter(lambda state: state["maps"]["pai-configuration"].pop(paictl.SERVICES)), "node remove"),
    ],
)
def test_a_broken_setup_is_named_before_any_change(dev_box, damage, cause):
    params = dev_box.growing()
    damage(dev_box)
    with pytest.raises(FleetError, match=cause):
        apply(params)
    assert (dev_box.local, dev_box.calls) == (dev_box.original, [])
