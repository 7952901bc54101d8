"""The fleet_* variables as -e and a survey's text fields hand them over."""

import pytest
from ansible_collections.gpufleet.cluster.plugins.module_utils._errors import FleetError
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine import settings
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine import variables as declared


def read(name, value):
    specs = {**declared.every_spec(declared.CLUSTER), **declared.every_spec(declared.HOST)}
    return settings.read(specs, {f"fleet_{name}": value})[name]


@pytest.mark.parametrize("typed", ["a, b", "a,b,", "\ufeffa\r\n\r\nb\r\n", '["a", "b"]', "[a, b]", "- a\n- b\n"])
def test_a_list(typed):
    assert read("hyperpod_protected_groups", typed) == ["a", "b"]


def test_options_are_not_taken_for_a_yaml_list():
    assert read("slurm_smoke_args", "--qos=high\n-A ops") == ["--qos=high", "-A ops"]


@pytest.mark.parametrize("typed", ["a=x b=y", '{"a": "x", "b": "y"}', "{a: x, b: y}", "---\r\na: x\r\nb: y\r\n"])
def test_a_dictionary(typed):
    assert read("kubernetes_labels", typed) == {"a": "x", "b": "y"}


@pytest.mark.parametrize("typed", ["count=2", "{count: 2}", '{"count": 2}', "count: 2\n", "[count=2]"])
def test_a_request(cluster, typed):
    cluster.set("n1", gpus=1)
    assert list(cluster.play("drain", nodes="n1,n2", select=typed).nodes) == ["n2"]


def test_a_script_loses_its_carriage_returns():
    assert read("smoke_command", "set -e\r\nnvidia-smi\r\n") == "set -e\nnvidia-smi"


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("count", False, "fleet_count is false"),
        ("count", "inf", "fleet_count( has a value of the wrong kind|.* unable to convert to int)"),
        ("openpai_hived_sku", 8, "fleet_openpai_hived_sku"),
        ("smoke_command", ["nvidia-smi", "-L"], "is not text"),
        ("select", "[training, !mig ]", "Put it in quotes"),
        ("preflight", "skip:\n\t- ecc", "fleet_preflight: Line 2 .* not tabs"),
    ],
)
def test_refuses(name, value, message):
    with pytest.raises(FleetError, match=message):
        read(name, value)
