"""The history's document, and the workflow that shows it."""

import base64
import json
import random
import zlib

import pytest
from ansible_collections.gpufleet.cluster.plugins.module_utils._errors import FleetError
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine import clock
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._history import store
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._history.book import Event
from standins.simulated_cluster import NOON, outcomes
from standins.toy_site import ToySite


def count_calls(fleet):
    calls, remember = [], fleet.remember
    fleet.remember = lambda name, *rest: calls.append(name) or remember(name, *rest)
    return calls


def test_two_runs_that_write_at_once_lose_nothing(fleet):
    remember = fleet.remember

    def racing(name, changes, expected=None):
        if changes:
            fleet.remember = remember
            store.change(fleet, lambda book: book.of("n1").events.append(Event(NOON, "fault", "theirs")))
        return remember(name, changes, expected)

    fleet.remember = racing
    fleet.play("drain", nodes="n1")
    assert [event["kind"] for event in fleet.events("n1")] == ["fault", "drained"]


@pytest.mark.parametrize(
    "document",
    [{"version": 2}, {"node/n1": []}, {"node/n1": {"events": [{"at": "x"}]}}, {"node/n1": {"gpus": {"a": 1}}}],
)
def test_a_history_that_cannot_be_read_stays_as_it_is_and_blocks_nothing(fleet, document):
    fleet.documents["history"] = dict(document)
    run = fleet.play("repair", nodes="n1")
    assert (outcomes(run), run.error, fleet.documents["history"]) == ({"n1": "repaired"}, "", document)
    assert any(note.startswith("The history lacks") for note in run.notes)


def test_no_node_is_shown_as_sound_by_a_history_that_cannot_be_read(fleet):
    fleet.documents["history"] = {"node/n1": []}
    run = fleet.play("history", nodes="n1")
    assert ("It is damaged" in run.error, "sound" in outcomes(run).values()) == (True, False)


def test_a_removal_goes_on_if_nothing_can_be_noted(fleet):
    def refused(*_):
        raise FleetError("The disk is full.", "Free some space.")

    fleet.remember = refused
    run = fleet.play("remove", nodes="n1")
    assert (outcomes(run), run.error, len(run.notes)) == ({"n1": "removed"}, "", 2)


def test_a_large_fleet_fits_a_lease_and_keeps_its_faults(fleet, monkeypatch):
    monkeypatch.setattr(clock, "now", lambda: NOON)
    chance = random.Random(1)

    def fill(book):
        for number in range(1000):
            record = book.of(f"gpu{number:04}")
            record.gpus = {f"0000:{slot}b:00.0": f"#{chance.getrandbits(32):08x}" for slot in range(8)}
            record.events = [Event(NOON - 9000, "fault", f"ecc: {chance.random()}")]
            record.events += [Event(NOON - n, "repaired", f"{chance.getrandbits(128):x}") for n in range(6)]

    book = store.change(fleet, fill)
    assert len(base64.b64encode(zlib.compress(json.dumps(fleet.documents["history"]).encode()))) < 250 << 10
    assert (len(book.faults(0)), sum(len(record.gpus) for record in book.records.values())) == (1000, 8000)


def test_a_long_roll_that_is_killed_has_noted_most_of_its_work(fleet):
    _run, steps = fleet.start("repair", group="p", max_unavailable=1)
    while len(fleet.did("reboot")) < 5:
        fleet.pass_time(7200 * (next(steps) == "reboot"))
    assert sum(len(fleet.events(name, "repaired")) for name in fleet.hosts) >= 3


def test_its_cost_does_not_grow_with_the_nodes(fleet):
    calls = count_calls(fleet)
    fleet.play("add", nodes="n[1-8]")
    assert calls == []
    fleet.play("repair", group="p")
    assert calls.count("history") == 3


def test_the_worst_come_first_and_those_that_have_left_are_shown(fleet):
    fleet.break_down("n2")
    fleet.break_down("n5", 3)
    fleet.break_down("n3", 2)
    fleet.play("remove", nodes="n3")
    fleet.play("drain", nodes="n1", reason="fans\n\x1b[2J")
    fleet.hosts.remove("n3")
    fleet.unreachable.update(fleet.hosts)
    run = fleet.play("history")
    assert list(outcomes(run).items()) == [
        ("n5", "repeat offender"),
        ("n3", "faulty"),
        ("n2", "faulty"),
        ("n1", "sound"),
    ]
    assert "no member now" in run.nodes["n3"].detail
    notes = fleet.play("history", nodes="n1,n3").notes
    assert [(note.count("\n"), "\x1b" in note) for note in notes] == [(1, False), (7, False)]
    assert "n33 is not in the cluster" in fleet.play("history", nodes="n33").error


def test_through_ansible(tmp_path, healthy_results):
    toy = ToySite(tmp_path, healthy_results, size=2)
    assert toy.run("drain_nodes", nodes="n2", reason="<b>fans</b>").returncode == 0
    done = toy.run("history", nodes="n2")
    assert (done.returncode, done.outcomes) == (0, {"n2": "sound"})
    assert "<b>fans</b>" in done.stdout
    (page,) = (path.read_text() for path in tmp_path.glob("fleet-reports/*history*.html"))
    assert ("Events of n2" in page, "<b>fans" in page) == (True, False)
