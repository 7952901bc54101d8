"""Stand-in clusters, and the inventory that they make."""

import itertools
import os
import threading

import botocore.loaders
import botocore.session
import pytest
from ansible.inventory.data import InventoryData
from ansible_collections.gpufleet.cluster.plugins.module_utils._capabilities.catalogue import Catalogue
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._inventory import hosts, sources
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._inventory.populate import populate
from standins.listings import kubernetes, slurm
from standins.sagemaker.cluster import Cluster, group
from standins.sagemaker.server import SageMaker

_LOADER = botocore.loaders.create_loader()
_LAYOUT = """\
machine-sku:
  box: {mem: 512Gi, cpu: {vcore: 64}, computing-device: {type: nvidia.com/gpu, model: V100, count: 4}}
  small: {mem: 64Gi, cpu: {vcore: 8}}
machine-list:
  - {hostname: master, hostip: 10.9.0.1, machine-type: small, pai-master: "true"}
"""


@pytest.fixture(autouse=True)
def environment(monkeypatch, tmp_path):
    """Nothing of the machine's own setup, and no endpoint but loopback."""
    for name in list(os.environ):
        if name.startswith(("AWS_", "K8S_", "KUBE", "ANSIBLE_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "no-kubeconfig"))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    slurm.install_ssh(tmp_path / "bin")
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    # Each session would parse the service model anew.
    monkeypatch.setattr(botocore.session, "create_loader", lambda *_: _LOADER)


class Clusters:
    """Each method sets one up, and returns the source that reads it."""

    def __init__(self, folder):
        self._paths = (folder / f"cluster{number}" for number in itertools.count())
        self.servers = []

    def slurm(self, *nodes, **options):
        return {"type": "slurm", "prefix": str(slurm.install(next(self._paths), nodes, **options))}

    def kubernetes(self, *nodes, pods=(), context="admin@prod"):
        self.servers.append(kubernetes.ApiServer(nodes, pods))
        return {"type": "kubernetes", "kubeconfig": self.servers[-1].kubeconfig(next(self._paths), context)}

    def hyperpod(self, workers=2, arn=Cluster.arn, **options):
        heads = [] if options.get("eks") else [group("head", 1, "Controller"), group("login", 1, "Login")]
        server = SageMaker(Cluster([*heads, group("gpu-a", workers, not options.get("eks") and "Compute")], **options))
        server.cluster.arn, server.cluster.delay = arn, 3600
        self.servers.append(server)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        keys = {"access_key": "HUSH", "secret_key": "hush-secret", "session_token": "hush-session"}
        return {
            "type": "hyperpod",
            "cluster_name": "ml-cluster",
            "region": "us-west-2",
            "endpoint_url": server.url,
            **keys,
        }

    def openpai(self, **workers):
        folder = next(self._paths)
        folder.mkdir()
        line = '  - {{hostname: {}, hostip: {}, machine-type: box, pai-worker: "true"}}\n'
        (folder / "layout.yaml").write_text(_LAYOUT + "".join(itertools.starmap(line.format, workers.items())))
        return {"type": "openpai", "path": str(folder / "layout.yaml")}


@pytest.fixture
def clusters(tmp_path):
    made = Clusters(tmp_path)
    yield made
    for server in made.servers:
        server.shutdown()
        server.server_close()


class Listed(dict):
    """Each host's variables."""

    def __init__(self, inventory):
        super().__init__({name: host.vars for name, host in inventory.hosts.items()})
        self.inventory = inventory

    def group(self, name):
        return sorted(self.inventory.groups[name].host_names)

    def of(self, variable):
        return {name: variables.get(f"gpufleet_{variable}") for name, variables in self.items()}


@pytest.fixture
def listing(tmp_path):
    def read(*given, after=None, always_qualify=False, capabilities=None):
        inventory = after.inventory if after else InventoryData()
        parsed = sources.parse(list(given), str(tmp_path), lambda value: value, "")
        populate(inventory, hosts.read(parsed, Catalogue(capabilities)), parsed, always_qualify)
        return Listed(inventory)

    return read
