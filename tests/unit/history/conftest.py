import pytest
from standins.simulated_cluster import Cluster

DAY = 86400


class Fleet(Cluster):
    """Eight nodes with two GPUs each, which have UUIDs."""

    def __init__(self):
        super().__init__()
        self.gpus = {name: [self.gpu(f"{name}-{index}", index) for index in range(2)] for name in self.hosts}

    @staticmethod
    def gpu(label, index, name="NVIDIA H100"):
        own = {"uuid": f"GPU-00000000-{label}", "serial": f"S{label}", "pci_address": f"0000:0{index}:00.0"}
        return {"index": index, "name": name, "mig_enabled": False, "counters": {"ecc_uncorrected": 3}, **own}

    def break_down(self, name, times=1, check="ecc", message="GPU 1 (0000:01:00.0): 3 errors"):
        """A sweep finds and drains it, and a repair follows. It returns the last of those."""
        for _ in range(times):
            self.faults[name], self.messages[name] = check, message
            self.play("sweep", sweep_drain=True)
            run = self.play("repair", nodes=name)
            self.pass_time(DAY)
        return run

    def events(self, name, kind=None):
        found = self.documents.get("history", {}).get(f"node/{name}", {}).get("events", [])
        return [event for event in found if kind in (None, event["kind"])]


@pytest.fixture
def fleet():
    return Fleet()
