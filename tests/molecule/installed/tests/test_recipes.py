"""docs/recipes.md, with its own files and commands, from the tarball. The tests are one story, and run in order."""

import json
import re
import shutil
import time

import pytest
from lab.fleetlab.machine import CHECKOUT, wait_until
from lab.installed import APART, run
from standins.listener import Listener

pytestmark = pytest.mark.extended
PAGE = (CHECKOUT / "docs/recipes.md").read_text()
NODES = ("gpu01", "gpu02", "gpu03", "gpu04")


class Recipe:
    """Making one writes its files."""

    def __init__(self, home, title, changes=None):
        text = PAGE.partition(f"\n## {title}\n")[2].partition("\n## ")[0]
        for old, new in (changes or {}).items():
            assert old in text
            text = text.replace(old, new)
        self.home, self.blocks = home, re.findall(r"^```(\w+)\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
        assert self.blocks
        for _kind, block in self.blocks:
            if named := re.match(r"# (\S+)\n", block):
                (home / named[1]).parent.mkdir(parents=True, exist_ok=True)
                (home / named[1]).write_text(block)

    def run(self, number=0, status=0):
        script = [block for kind, block in self.blocks if kind == "sh"][number]
        printed = run(self.home, *APART, "env", "-u", "ANSIBLE_INVENTORY", "sh", "-ec", script, status=status)
        print(printed)
        return printed


@pytest.fixture(scope="module")
def home(homes, tmp_path_factory):
    home = tmp_path_factory.mktemp("operator")
    shutil.copytree(homes["tarball"] / ".ansible/collections", home / ".ansible/collections")
    Recipe(home, "Set up")
    return home


def test_first_nodes(home, lab_cluster):
    assert "gpu03" not in lab_cluster.nodes()
    Recipe(home, "Add your first nodes").run()
    assert (sorted(lab_cluster.nodes()), lab_cluster.closed()) == ([*NODES], [])


def test_a_driver_upgrade(home, lab_cluster):
    role = home / "roles/upgrade_driver/tasks/main.yml"
    role.parent.mkdir(parents=True)
    role.write_text(json.dumps([{"shell": "echo 580 >>/root/driver"}]))
    recipe = Recipe(home, "Upgrade the driver")
    recipe.run()
    recipe.run()
    assert ([lab_cluster.sh(name, "cat /root/driver") for name in NODES], lab_cluster.closed()) == (["580"] * 4, [])


def test_to_the_vendor_and_back(home, lab_cluster):
    recipe = Recipe(home, "Send a node to its vendor")
    assert ("driver-580" in recipe.run(), "gpu03" in lab_cluster.nodes()) == (True, False)
    recipe.run(1)
    assert lab_cluster.is_open("gpu03")


def test_undoing_a_removal(home, lab_cluster):
    recipe, job = Recipe(home, "Undo a removal"), lab_cluster.occupy("gpu04")
    lab_cluster.play("remove_nodes", fleet_nodes="gpu04", fleet_on_timeout="detach")
    assert lab_cluster.closed() == ["gpu04"]
    recipe.run()
    assert (lab_cluster.closed(), lab_cluster.job_state(job)) == ([], "RUNNING")
    lab_cluster.release("gpu04", job)
    lab_cluster.play("remove_nodes", fleet_nodes="gpu04")
    recipe.run(1)
    assert lab_cluster.is_open("gpu04")


def test_a_window(home, lab_cluster):
    in_two_days = time.strftime("%a", time.gmtime(time.time() + 2 * 86400))
    recipe = Recipe(home, "Reboot in a maintenance window", {"Sat": in_two_days})
    recipe.run()
    assert "gpufleet_booked_" in lab_cluster.sh("ctl", "scontrol show reservation")
    assert lab_cluster.closed() == []
    recipe.run(1)
    assert ("gpufleet" in lab_cluster.sh("ctl", "scontrol show reservation"), lab_cluster.closed()) == (False, [])


def test_the_nightly_sweep_beside_other_tools(home, lab_cluster):
    Recipe(home, "Live beside other tools")
    lab_cluster.sh("ctl", "scontrol update NodeName=gpu01 State=DRAIN Reason='NHC: check_fs_mount'")
    lab_cluster.sh("ctl", "scontrol update NodeName=gpu02 State=DRAIN Reason='Kill task failed'")
    with Listener() as listener:
        here = {"/var/lib/prometheus/node-exporter": str(home), "slack://TOKEN_A/TOKEN_B/TOKEN_C": listener.url}
        recipe = Recipe(home, "Sweep every night", here)
        recipe.run()
        assert (lab_cluster.closed(), lab_cluster.reason("gpu01")) == (["gpu01"], "NHC: check_fs_mount")
        lab_cluster.sh("ctl", "scontrol update NodeName=gpu01 State=RESUME")
        lab_cluster.set_gpu_faults("gpu03", "ecc")
        recipe.run(status=2)
        recipe.run(status=2)
        assert (lab_cluster.closed(), listener.titles().count("Node failed: gpu03")) == (["gpu03"], 1)
    assert 'node="gpu03",state="unhealthy"} 1' in (home / "gpufleet.prom").read_text()
    shutil.rmtree(home / "group_vars")


def test_following_the_queue(home, cluster):
    recipe = Recipe(home, "Follow the queue")
    with (home / "inventory.yml").open("a") as inventory:
        inventory.write(recipe.blocks[0][1])
    cluster.set_gpu_faults("gpu05")
    for name in NODES:
        cluster.occupy(name)
    job = cluster.submit("true", "--gres=gpu:2")
    wait_until(lambda: "add gpu05" in recipe.run(), "a pass to add gpu05")
    cluster.wait_for_job(job, "COMPLETED")
