from checkout import local_play, run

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
    played = run("ansible-playbook", local_play(tmp_path, tasks), "--diff", "-vvvv", home=tmp_path)
    assert played.returncode == 0, played.output
    assert "hunter2" not in played.output
    assert "+w2 ansible_password=******** ansible_host=10.1.0.12" in played.output
    assert {name: (tmp_path / name).read_bytes().decode() for name in FILES} == FILES
    assert [path.stat().st_mode & 0o777 for path in tmp_path.glob("*~")] == [0o600] * len(FILES)
