"""Modules that do one of several things, by the options that they are given."""

import importlib
import json
import subprocess
import sys

import pytest
from checkout import COLLECTIONS

MODULES = "ansible_collections.gpufleet.cluster.plugins.modules"
POD = {"attempt": "a1", "image": "i", "command": "true"}


def check(module, **options):
    given = json.dumps({"ANSIBLE_MODULE_ARGS": {**options, "_ansible_check_mode": True}})
    argv = [sys.executable, "-m", f"{MODULES}.{module}"]
    return json.loads(subprocess.run(argv, cwd=COLLECTIONS, input=given, capture_output=True, text=True).stdout)


@pytest.mark.parametrize(
    ("module", "options", "words"),
    [
        ("files", {"paths": [], "edits": []}, "mutually exclusive: paths|edits"),
        ("hyperpod_controller", {"fence": ["n1"], "departing": ["n2"]}, "mutually exclusive: fence|departing"),
        ("prometheus_adapter", {"metric": "m", "restart": ""}, "mutually exclusive: metric|restart"),
        ("slurmd", {"state": "inspected"}, "missing: cluster"),
        ("slurmd", {"state": "synced"}, "missing: serial"),
        ("kubernetes_trials", {"operation": "smoke", **POD}, "missing: wanted, marker"),
    ],
)
def test_options_that_do_not_fit_together_are_refused(module, options, words):
    assert words in check(module, **options)["msg"]


def test_a_machine_that_is_given_a_stamp_is_not_read():
    result = check("fleet_machine", stamp={"id": "r1"})
    assert (result["changed"], result["node"], "machine" in result) == (True, {"stamp": {"id": "r1"}}, False)


@pytest.mark.parametrize(("fence", "adopt"), [([], None), (["n1"], None), (None, {"n1": {}})])
def test_the_controller_is_not_read_when_nodes_are_held(fence, adopt, monkeypatch):
    module = importlib.import_module(f"{MODULES}.hyperpod_controller")
    monkeypatch.setattr(module.client, "Slurm", lambda _prefix: None)
    monkeypatch.setattr(module.slurm_nodes, "change", lambda _slurm, _lock, *asked: asked)
    defaults = {name: option.get("default") for name, option in module.ARGUMENT_SPEC.items()}
    assert module.operate({**defaults, "fence": fence, "adopt": adopt}, True) == (fence or (), adopt or {}, True)
