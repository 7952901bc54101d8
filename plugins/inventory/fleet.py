# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: fleet
short_description: The nodes of Slurm, Kubernetes, HyperPod and OpenPAI clusters
description:
  - Reads a file whose name ends in C(fleet.yml) or C(fleet.yaml).
  - Every host gets the same C(gpufleet_*) variables whatever its source, and the variables that the workflows need.
  - Hosts are grouped by cluster, platform, role, state, partition or pool, accelerator model and capability.
  - One machine that two sources see is one host. A name that two clusters use becomes C(NODE@CLUSTER) in each.
  - HyperPod or an OpenPAI layout, and the scheduler that lists one of its machines, are one cluster.
  - A source that fails ends the command with an error, whatever other inventories it was given.
  - A cluster's text, such as a drain reason, is never evaluated as a template. C(ansible-inventory) may print it under
    C(__ansible_unsafe).
  - Slurm takes five or six commands, however large it is. Kubernetes takes one call for 500 nodes or pods, and HyperPod
    one for 100 instances, plus one for each that has no host name.
  - C(docs/inventory.md) lists the variables, the groups and the states.
author:
  - The gpufleet.cluster maintainers (@gpufleet)
extends_documentation_fragment:
  - ansible.builtin.constructed
  - ansible.builtin.inventory_cache
options:
  plugin:
    description: Marks the file as this plugin's.
    type: str
    required: true
    choices: [gpufleet.cluster.fleet]
  sources:
    description:
      - What to read. Values may be templates or C(!vault) text, and relative paths start at the file's folder.
      - A V(kubernetes) source also takes the connection options of M(gpufleet.cluster.kubernetes_cluster_info), and a
        V(hyperpod) source those of M(gpufleet.cluster.hyperpod_node_info), of which C(cluster_name) is required.
      - A V(kubernetes) source must be allowed to list nodes, pods and StatefulSets and, to count the GPUs of DRA,
        ResourceSlices.
    type: list
    elements: dict
    required: true
    suboptions:
      type:
        description: The kind of source.
        type: str
        required: true
        choices: [slurm, kubernetes, hyperpod, openpai]
      cluster:
        description:
          - The cluster's name in the inventory. Sources with the same are one cluster, and those with different ones
            are never joined.
          - By default Slurm's C(ClusterName), the end of the kubeconfig context's name, HyperPod's name or OpenPAI's
            C(cluster-id). Of two clusters with one such name, the later gets C(_2).
        type: str
      vars:
        description: Variables for the cluster's group, such as C(fleet_max_unavailable) or C(ansible_user).
        type: dict
      ssh:
        description:
          - For V(slurm), the controller or a login node, as C([user@]host[:port]). By default this machine. All the
            cluster's hosts get the user.
          - The workflows log in to the primary controller this way if it is the one named, and otherwise at its address
            in slurm.conf.
          - A host whose address another cluster uses too is reached through this one, by C(ansible_ssh_extra_args). Put
            your own arguments in C(ansible_ssh_common_args), where a jump host takes precedence.
        type: str
      ssh_args:
        description: For V(slurm), arguments for ssh in place of O(ssh_common_args). The cluster's hosts get them too.
        type: str
      prefix:
        description: For V(slurm), where it is installed, if that is not found.
        type: str
      become:
        description: For V(slurm), read with C(sudo -n), as C(PrivateData) may require.
        type: bool
        default: false
      pool_label:
        description: For V(kubernetes), the label whose value names a node's pool. By default its GPU model.
        type: str
      usual_taints:
        description: For V(kubernetes), C(fleet_kubernetes_usual_taints). Nodes with these taints can be C(idle).
        type: list
        elements: str
      controller:
        description:
          - For V(kubernetes) and V(openpai), where the workflows run their commands, as C([user@]host[:port]).
          - By default this machine, which reads the source in any case.
          - For V(kubernetes), give that host's C(fleet_kubeconfig) in C(vars), and C(fleet_kubernetes_server) if it
            calls the API by another address.
          - For V(openpai), it is the dev box. Give its C(fleet_openpai_config_dir) in C(vars), unless that is the
            usual one.
        type: str
      protected_groups:
        description: For V(hyperpod), instance groups that hold no workers, beside those that HyperPod marks so.
        type: list
        elements: str
      path:
        description:
          - For V(openpai), which requires it, layout.yaml or its folder.
          - With a file of another name, the workflows need C(fleet_openpai_config_dir) in C(vars).
        type: path
  capabilities:
    description: Your own capabilities, as C(fleet_capabilities) takes them. The hosts get that variable too.
    type: dict
    default: {}
  always_qualify:
    description: Call every host C(NODE@CLUSTER), so that no name depends on what the other clusters hold.
    type: bool
    default: false
  ssh_common_args:
    description: Arguments for ssh, where a source has none of its own. By default those that Ansible's connections use.
    type: str
    env:
      - name: ANSIBLE_SSH_COMMON_ARGS
      - name: GPUFLEET_SSH_ARGS  # AWX lets no credential set the first.
    ini:
      - {section: ssh_connection, key: ssh_common_args}
"""

EXAMPLES = r"""
plugin: gpufleet.cluster.fleet
sources:
  - type: slurm
    ssh: ops@ctl.example.org
  - type: kubernetes
    context: inference
  - type: hyperpod
    cluster_name: ml-cluster
    region: us-west-2
  - type: openpai
    path: ~/pai-deploy/cluster-cfg/layout.yaml
groups:
  idle_h100: gpufleet_state == 'idle' and 'h100' in gpufleet_accelerator_model
keyed_groups:
  - key: labels['topology.kubernetes.io/zone']
    prefix: zone
"""

import hashlib
import json
import os
import traceback
from collections.abc import Mapping, Sequence
from typing import Any

from ansible.errors import AnsibleError
from ansible.plugins.inventory import BaseInventoryPlugin, Cacheable, Constructable

from ..module_utils._capabilities.catalogue import Catalogue
from ..module_utils._errors import FleetError
from ..plugin_utils._inventory import hosts, sources
from ..plugin_utils._inventory.populate import as_text, populate
from ..plugin_utils._local_file import read_yaml

_CACHE_FORMAT = 1
# These choose a cluster where the file does not.
_ENVIRONMENT = ("KUBECONFIG", "SLURM_CONF", "SLURM_CONF_SERVER", "AWS_PROFILE", "AWS_REGION", "AWS_DEFAULT_REGION")


class InventoryModule(BaseInventoryPlugin, Constructable, Cacheable):
    NAME = "gpufleet.cluster.fleet"

    def verify_file(self, path: str) -> bool:
        return path.endswith(("fleet.yml", "fleet.yaml")) and bool(super().verify_file(path))

    def parse(self, inventory: Any, loader: Any, path: str, cache: bool = True) -> None:
        super().parse(inventory, loader, path, cache)
        if path in inventory.processed_sources:
            return
        try:
            self._fill(path, cache)
        except Exception as error:
            expected = isinstance(error, (FleetError, AnsibleError))
            if not expected:
                self.display.vvv(traceback.format_exc())
            said = str(error) if expected else f"{type(error).__name__}: {error}. Run with -vvv to see where."
            self.display.error(said if said.startswith(path) else f"{path}: {said}", wrap_text=False)
            # Ansible makes a warning of any Exception, and goes on without these hosts.
            raise SystemExit(1) from None

    def _fill(self, path: str, use_cache: bool) -> None:
        read_yaml(path, "It", "Check that it is the right file.")  # For its limits.
        # Before Ansible's own checks, which pass over a misspelt option and quote a misshapen one with its secrets.
        written = self.loader.load_from_file(path)
        if isinstance(written, Mapping) and "plugin" in written:
            sources.refuse_unknown(written, self.option_definitions, "option")
            sources.require_list(written.get("sources"))
        config = self._read_config_data(path)
        self.templar.available_variables = self._vars if self.get_option("use_extra_vars") else {}
        ssh_args = self.get_option("ssh_common_args") or ""
        listed = sources.parse(config["sources"], os.path.dirname(os.path.abspath(path)), self._render, ssh_args)
        own = self._render(self.get_option("capabilities"))
        listings = self._listings(path, listed, own, use_cache)
        for listing in listings:
            listing["settings"].update({"fleet_capabilities": own} if own else {})
            if not listing["hosts"]:
                self.display.warning(f"{path}: the cluster {listing['name']} has no node.")
        added = populate(self.inventory, listings, listed, self.get_option("always_qualify"))
        if any(self.get_option(option) for option in ("compose", "groups", "keyed_groups")):
            for name, host in added.items():
                self._construct(name, as_text(host["details"]))

    def _render(self, value: Any) -> Any:
        """As plain data, with its templates evaluated and its vault text decrypted."""
        return json.loads(json.dumps(self.templar.template(value), default=str))

    def _listings(
        self, path: str, listed: Sequence[sources.Source], own: Mapping[str, Any], use_cache: bool
    ) -> list[hosts.Listing]:
        catalogue = Catalogue(own)
        if not self.get_option("cache"):
            return hosts.read(listed, catalogue)
        asked = [[(source.type, source.public_options) for source in listed], own, [*map(os.getenv, _ENVIRONMENT)]]
        stamp = {"format": _CACHE_FORMAT, "digest": hashlib.sha256(json.dumps(asked).encode()).hexdigest()}
        key = self.get_cache_key(path)
        kept = self._cache.get(key, {}) if use_cache else {}
        if kept.get("stamp") != stamp:
            # As one string, it comes back from any cache plugin as it went in, and is copied cheaply.
            kept = self._cache[key] = {"stamp": stamp, "listings": json.dumps(hosts.read(listed, catalogue))}
        return list(json.loads(kept["listings"]))

    def _construct(self, name: str, details: Mapping[str, Any]) -> None:
        host, strict = self.inventory.get_host(name), self.get_option("strict")
        self._set_composite_vars(self.get_option("compose"), {**details, **host.get_vars()}, name, strict)
        self._add_host_to_composed_groups(self.get_option("groups"), dict(details), name, strict)
        self._add_host_to_keyed_groups(self.get_option("keyed_groups"), dict(details), name, strict)
