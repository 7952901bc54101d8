"""Debian's OpenMPI as a layer on the bookworm tree, a stand-in for nccl-tests on it, and links of a known speed."""

from . import network, rootfs
from .machine import CHECKOUT, run


class MpiTree(rootfs.Tree):
    name = "mpi"
    base = rootfs.Debian("bookworm")
    recipe = ("openmpi-bin", "python3-mpi4py", "libpmix-dev")

    def build(self, folder):
        folder.mkdir()
        with self.base.unpacked(self.recipe, folder) as files:
            for path in ("usr", "etc/openmpi"):
                (folder / path).parent.mkdir(exist_ok=True)
                (files / path).rename(folder / path)
        (folder / "usr/bin/mpirun").symlink_to("orterun")


def fit(host):
    host.put("/usr/local/bin/all_reduce_perf", (CHECKOUT / "tests/standins/nccl/all_reduce_perf").read_text(), 0o755)


def limit_link(name, megabits):
    """What the host sends. None lifts the limit."""
    queue = f"tbf rate {megabits}mbit burst 8kb latency 2s" if megabits else "pfifo"
    run("tc", "-netns", network.namespace_path(name).name, *f"qdisc replace dev eth0 root {queue}".split())
