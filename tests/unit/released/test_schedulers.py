"""What the release left in Slurm, Kubernetes and Placement, and on Slurm's hosts."""

# ruff: noqa: F401, F811  # Other folders' fixtures.
import json
from functools import partial
from pathlib import Path

import pytest
from ansible_collections.gpufleet.cluster.plugins.module_utils._fleet.marking import Marking
from ansible_collections.gpufleet.cluster.plugins.module_utils._kubernetes import labels
from ansible_collections.gpufleet.cluster.plugins.module_utils._lock import Lock
from ansible_collections.gpufleet.cluster.plugins.module_utils._slurm import conf_copy, drain, pending, reconfigure
from ansible_collections.gpufleet.cluster.plugins.modules import slurmd
from standins.api_server import NODES
from standins.listings import slurm as listings
from standins.slurmctld import Controller
from unit.kubernetes.conftest import api
from unit.placement.conftest import no_real_cloud, placement, service

TAGS = ["count_8", "dl_temporal", "fp8", "gib_80", "model_h100"]
BEFORE, AFTER = "NodeName=n1\n", "NodeName=n[1-2]\n"


class Reloading(Controller):
    def controllers(self):
        return {"ctl": True}

    def _reconfigure(self, _given):
        pass


@pytest.fixture
def settle(tmp_path, monkeypatch):
    monkeypatch.setattr(pending, "PATH", tmp_path / "slurm-pending.json")

    def run(note, slurm, **change):
        Path("slurm-pending.json").write_text(json.dumps(note))
        return reconfigure.run(slurm, Lock("lock", 0, "me"), reconfigure.Change([], False, "", **change), False)

    return run


@pytest.mark.parametrize("was_loaded", [True, False])
def test_a_pending_change_is_kept_only_if_the_controller_shows_it(stored, settle, was_loaded):
    note, slurm = stored("slurm")["reloading"], Reloading("n1", *["n2"] * was_loaded)
    Path("slurm.conf").write_text(AFTER)
    Path(note["reload"]["backups"]["slurm.conf"]).write_text(BEFORE)
    behind = settle(note, slurm)["behind"]
    closed = {name: node.reason for name, node in slurm.nodes().items() if node.closed}
    expected = (AFTER, {"n1": ["slurmd"]}, {"n2": "gpufleet/1 joining: me"}) if was_loaded else (BEFORE, {}, {})
    assert (Path("slurm.conf").read_text(), behind, closed) == expected


def test_a_host_is_behind_until_it_has_the_pending_change(stored, settle):
    note = stored("slurm")["reloaded"]
    assert settle(note, Reloading("n1"), caught_up={"n1": 1})["behind"] == {"n1": ["slurmd"]}
    assert settle(note, Reloading("n1"), caught_up={"n1": note["serial"]})["behind"] == {}


def test_a_host_restarts_only_for_a_later_change_than_its_serial(stored, tmp_path, monkeypatch):
    monkeypatch.setattr(conf_copy, "_SEEN", tmp_path / "slurm-serial")
    monkeypatch.setattr(conf_copy, "_check_restartable", lambda _service: None)
    Path("slurm-serial").write_text(stored("slurm")["serial"])
    given = {"state": "synced", "files": [], "superseded": [], "restart": ["slurmctld"]}
    serial = stored("slurm")["reloaded"]["serial"]
    restarts = [slurmd.operate({**given, "serial": serial + later}, True)["changed"] for later in (-1, 0, 1)]
    assert restarts == [False, False, True]


def test_a_smoke_jobs_reservation_stands_for_joining_and_gives_way_to_a_drain(stored):
    slurm = Controller("n1")
    slurm.reservations[stored("slurm")["reservation"]] = ["n1"]
    assert slurm.nodes()["n1"].as_dict()["intent"] == "joining"
    drain.run(slurm, Lock("lock", 0, "me"), drain.Request(["n1"], "drained", Marking("me")), False)
    assert (slurm.reservations, slurm.nodes()["n1"].closed) == ({}, True)


def test_slurms_features_are_read_as_capabilities(stored, monkeypatch):
    monkeypatch.setattr(listings, "node", partial(listings.node, features=",".join(stored("slurm")["features"])))
    assert Controller("n1").nodes()["n1"].as_dict()["published"] == TAGS


@pytest.mark.parametrize(("sample", "intent"), [("closed", "unhealthy"), ("registered", "joining")])
def test_a_node_that_the_release_closed_is_ours_to_open(stored, api, sample, intent):
    api.patch(f"{NODES}/n1", stored("kubernetes")[sample])
    assert api.describe()["nodes"]["n1"]["intent"] == intent
    api.change(state="resumed", intent=intent)
    node = api.objects[f"{NODES}/n1"]
    assert (node["spec"], node["metadata"].get("annotations", {})) == ({}, {})


def test_a_nodes_labels_are_read_as_capabilities_and_stay(stored, api):
    api.patch(f"{NODES}/n1", stored("kubernetes")["closed"])
    assert api.describe()["nodes"]["n1"]["published"] == TAGS
    assert not labels.publish(api, {"n1": TAGS}, False)["changed"]


def test_providers_and_their_reservation_are_still_ours(stored, placement):
    for request in stored("placement"):
        placement.call(*request)
    gpus = {"model": "h100", "count": 8, "memory_gib": 80, "capabilities": ["fp8"]}
    assert not placement.publish(gpus, reserved=True)["changed"]
    placement.publish(gpus, reserved=False)
    assert placement.amounts("gpufleet:gpu01:gpu:h100") == {"PGPU": (8, 0)}
