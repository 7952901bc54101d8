"""How much Ansible's own callback prints, with no configuration."""

import pytest
from lab.installed import APART, run

pytestmark = pytest.mark.extended


def test_the_lines_of_an_add_and_of_a_repair(homes, cluster):
    def lines(playbook, nodes):
        command = ("ansible-playbook", f"gpufleet.cluster.{playbook}", "-e", f"fleet_nodes={nodes}")
        printed = run(homes["tarball"], *APART, *command)
        print(printed)
        return len(printed.splitlines())

    cluster.delete("gpu03", "gpu04")
    cluster.set_gpu_faults("gpu05")
    counts = lines("add_nodes", "gpu[03-05]"), lines("repair_nodes", "gpu[01-05]")
    assert counts[0] <= 148 and counts[1] <= 282, counts
