"""How much Ansible's own callback prints, with no configuration."""

import pytest
from lab.installed import APART, run

pytestmark = pytest.mark.extended


def test_the_lines_of_an_add_and_of_a_repair(homes, lab_cluster):
    def lines(playbook, nodes):
        command = ("ansible-playbook", f"gpufleet.cluster.{playbook}", "-e", f"fleet_nodes={nodes}")
        printed = run(homes["tarball"], *APART, *command)
        print(printed)
        return len(printed.splitlines())

    lab_cluster.set_gpu_faults("gpu05")
    # Or earlier tests' nodes would return to the partition train, whose budget adds a fourth turn to the repair.
    lab_cluster.sh("ctl", "rm -f /var/lib/gpufleet/returns.json")
    counts = lines("add_nodes", "gpu[03-05]"), lines("repair_nodes", "gpu[01-05]")
    lab_cluster.play("remove_nodes", fleet_nodes="gpu[03-05]")
    print(f"Lines: {counts}")
    assert counts[0] <= 148, counts
    assert counts[1] <= 282, counts
