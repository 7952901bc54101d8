import json
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from ansible_collections.gpufleet.cluster.plugins.module_utils import _edits
from ansible_collections.gpufleet.cluster.plugins.module_utils._errors import FleetError
from ansible_collections.gpufleet.cluster.plugins.plugin_utils import _file_edit

CHECKOUT = Path(__file__).parents[3]
FILES = {
    "hosts.yml": "# Größe\r\nkube-node:\r\n  hosts:\r\n    w1: {ip: 10.1.0.11, ansible_ssh_pass: hunter2}",
    "hosts.ini": "[kube_node]\nw1 ansible_password=hunter2\n",
    "layout.yaml": """\
machine-sku: {box: {mem: 8Gi, cpu: {vcore: 4}}}
machine-list:
- {hostname: boss, hostip: 10.1.0.1, machine-type: box, pai-master: "true"}
- {hostname: w1, hostip: 10.1.0.11, machine-type: box, pai-worker: "true", password: hunter2}
""",
    "services.yaml": """\
hivedscheduler:
  config: |
    physicalCluster:
      cellTypes: {BOX: {childCellType: T4, childCellNumber: 4, isNodeLevel: true}}
      physicalCells: [{cellType: BOX, cellAddress: w1}]
    virtualClusters: {default: {virtualCells: [{cellType: BOX, cellNumber: 1}]}}
rest-server: {default-pai-admin-password: hunter2}
""",
}
EDITS = {
    "kubespray_inventory": {
        "path": "~/hosts.yml",
        "copies": "~/hosts.ini",
        "hosts": [{"name": "w2", "ip": "10.1.0.12"}],
    },
    "pai_layout": {"path": "~/layout.yaml", "machines": [{"hostname": "w2", "hostip": "10.1.0.12"}]},
    "pai_hived": {"path": "~/services.yaml", "nodes": "w2"},
}


def task(module, keywords=None, **options):
    return {f"gpufleet.cluster.{module}": EDITS[module] | options, **(keywords or {})}


def test_the_three_modules_predict_add_and_remove_and_show_no_password(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).write_bytes(text.encode())
        (tmp_path / name).chmod(0o600)
    changes = {"register": "last", "failed_when": "last.failed | default(false) or not last.changed"}
    tasks = [
        task("pai_layout", changes | {"check_mode": True}),
        *(task(module, changes) for module in EDITS),
        task("pai_hived", {"register": "last", "failed_when": "'boss is a master' not in last.msg"}, nodes="boss"),
        *(task(module, changes, state="absent", backup=False) for module in EDITS),
    ]
    (tmp_path / "play.yml").write_text(json.dumps([{"hosts": "localhost", "gather_facts": False, "tasks": tasks}]))
    played = subprocess.run(
        [Path(sys.executable).with_name("ansible-playbook"), tmp_path / "play.yml", "--diff", "-vvvv"],
        cwd=CHECKOUT,
        env={"PATH": "/usr/bin:/bin", "HOME": str(tmp_path), "LC_ALL": "C.UTF-8"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert played.returncode == 0, played.stdout
    assert "hunter2" not in played.stdout
    assert "+w2 ansible_password=******** ansible_host=10.1.0.12" in played.stdout
    assert {name: (tmp_path / name).read_bytes().decode() for name in FILES} == FILES
    assert [path.stat().st_mode & 0o777 for path in tmp_path.glob("*~")] == [0o600] * len(FILES)


class LocalAction:
    """Runs the host module's logic in this process."""

    _task = SimpleNamespace(check_mode=False, diff=False)

    def require(self, module, options, secret):
        assert (module, secret) == ("files", True)
        if "paths" in options:
            return {"files": [_edits.read(path, options["missing_ok"]) for path in options["paths"]]}
        return _edits.edit([{"content": None, **edit} for edit in options["edits"]], options["backup"], False)


def edit(paths, change):
    return _file_edit.edit(LocalAction(), map(str, paths), change, backup=False)


def test_a_concurrent_edit_is_planned_around(tmp_path):
    path = tmp_path / "hosts"
    path.write_bytes(b"caf\xe9\n")

    def change(text):
        path.write_bytes(b"caf\xe9\ntheirs\n")
        return text + "ours\n"

    assert edit([path], change)["changed"]
    assert path.read_bytes() == b"caf\xe9\ntheirs\nours\n"


def test_a_refusal_for_one_copy_names_it_and_changes_neither(tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    first.write_text("good")
    second.write_text("bad")

    def change(text):
        if text == "bad":
            raise FleetError("It is bad.")
        return "new"

    with pytest.raises(FleetError, match="second: It is bad"):
        edit([first, second], change)
    assert first.read_text() == "good"


def test_a_copy_that_is_a_link_is_written_once(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.write_text("old")
    link.symlink_to(real)
    assert edit([real, link], lambda text: text + "er")["files"] == [str(real)]
    assert (link.is_symlink(), link.read_text()) == (True, "older")


@pytest.mark.parametrize(("name", "cause"), [("missing", "no file"), ("", "no file"), ("huge", "larger than 8 MiB")])
def test_files_that_are_not_read(tmp_path, name, cause):
    with (tmp_path / "huge").open("w") as huge:
        huge.truncate(9 << 20)
    with pytest.raises(FleetError, match=cause):
        edit([tmp_path / name], str)
