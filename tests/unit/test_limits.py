"""docs/limits.md, row by row. If a guard is lost, its test runs out of time or memory."""

from dataclasses import asdict
from functools import reduce

import pytest
from ansible.inventory.data import InventoryData
from ansible.parsing.dataloader import DataLoader
from ansible_collections.gpufleet.cluster.plugins.filter.satisfying import satisfying
from ansible_collections.gpufleet.cluster.plugins.inventory.fleet import InventoryModule
from ansible_collections.gpufleet.cluster.plugins.module_utils._errors import FleetError
from ansible_collections.gpufleet.cluster.plugins.module_utils._preflight.options import validate_options
from ansible_collections.gpufleet.cluster.plugins.module_utils._slurm import conf_files
from ansible_collections.gpufleet.cluster.plugins.plugin_utils import _duration, _hostlist
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._kubespray import inventory
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._slurm_conf.config import Config
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._slurm_conf.remove import remove
from standins.simulated_cluster import Cluster

BOMB_TEXT = "- &a0 x\n" + "".join(f"- &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))
# As Ansible's loader hands it over.
BOMB = reduce(lambda inner, _level: [inner] * 9, range(12), "x")
TOWER = reduce(lambda inner, _level: {"a": inner}, range(2000), "x")


def sparse(path, mebibytes):
    with path.open("wb") as file:
        file.truncate((mebibytes << 20) + 1)
    return str(path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("n[1-65537]", "more than 65536"),
        ("r[1-99]c[1-99]n[1-99]", "more than 65536"),
        ("a[1-40000],b[1-40000]", "more than 65536"),
        ("n[1:999999999]", "more than 65536"),
        ("x" * 253 + "[1-60000]", "longer than 253"),
        ("[a" * 50000, "not a node name"),
        (BOMB, "250,000 values"),
    ],
    ids=range(7),
)
def test_hostlists(text, message):
    with pytest.raises(FleetError, match=message):
        _hostlist.typed(text)


def test_a_hostlist_at_the_limits_passes():
    assert _hostlist.count("x" * 250 + "[1-256]n[1-256]") == 65536


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"slurm": "NodeName=n[1-999999999]\n"}, "line 1: .* more than 65536"),
        ({"slurm": "NodeName=n[1-2]\nSuspendExcNodes=n[1-999999999]\n"}, "line 2: .* more than 65536"),
        ({"slurm": "", "topology": "SwitchName=s Nodes=r[1-999]n[1-999]\n"}, "topology.conf line 1: .* 65536"),
        ({"slurm": "NodeName=n[1-50000]\n" * 1000}, "line 41: .* 2,000,000 names"),
        ({"slurm": "Include a.conf\n", "a": "Include ./slurm.conf\n"}, "includes itself"),
        ({"slurm": "Include *.conf\n"}, "includes itself"),
        ({"slurm": "Include 0.conf\n", **{n: f"Include {n + 1}.conf\n" for n in range(20)}}, "16 levels"),
        ({"slurm": "Include a*.conf\n" * 101, **{f"a{n}": "" for n in range(20)}}, "2,000 files"),
    ],
)
def test_slurms_files(tmp_path, files, message):
    for name, text in files.items():
        (tmp_path / f"{name}.conf").write_text(text)
    with pytest.raises(FleetError, match=message):
        remove(Config.load(map(asdict, conf_files.read_all("slurm.conf"))), ["n1"])


def test_the_size_of_slurms_files_counts_together(tmp_path):
    (tmp_path / "slurm.conf").write_text("Include a.conf\n" + "#" * (1 << 20))
    sparse(tmp_path / "a.conf", 15)
    with pytest.raises(FleetError, match="larger than 16 MiB"):
        conf_files.read_all("slurm.conf")


@pytest.mark.parametrize("pattern", ["n[1:999999999]", "n[1: 999999999]", "n[1:999_999_999]", "r[1:999]n[1:999]"])
def test_kubesprays_ranges(pattern):
    for text in (f'[kube_node]\n"{pattern}"\n', f'kube_node:\n  hosts:\n    "{pattern}":\n'):
        with pytest.raises(FleetError, match="more than 250,000 hosts"):
            inventory.read(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [(BOMB_TEXT, "250,000 values"), ("[" * 70 + "]" * 70, "64 levels"), (None, "larger than 8 MiB")],
    ids=["bomb", "tower", "huge"],
)
def test_files_that_ansible_would_load(tmp_path, capsys, text, message):
    path = tmp_path / "fleet.yml"
    path.write_text(text) if text else sparse(path, 8)
    assert message in Cluster().play("drain", nodes="n1", hooks={"after_drain": str(path)}).error
    assert message in Cluster().play("repair", nodes="n1", repair="tasks", repair_tasks=str(path)).error
    with pytest.raises(SystemExit):
        InventoryModule().parse(InventoryData(), DataLoader(), str(path))
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("value", "message"),
    [(BOMB, "250,000 values"), (TOWER, "64 levels"), (["a\0b"], "NUL")],
    ids=["bomb", "tower", "nul"],
)
def test_values(value, message):
    assert message in Cluster().play("drain", nodes="n1", select=value).error
    with pytest.raises(FleetError, match=f"active_command .*{message}"):
        validate_options({"active_command": value})
    with pytest.raises(Exception, match=message):
        satisfying({}, {"count": value})


def test_a_plan_and_a_duration(tmp_path):
    assert "larger than 64 MiB" in Cluster().play("drain", plan=sparse(tmp_path / "plan", 64)).error
    assert _duration.seconds(999_999_999, "timeout") == 999_999_999
    with pytest.raises(FleetError, match="more than 999,999,999 seconds"):
        _duration.seconds("999999999w", "timeout")
