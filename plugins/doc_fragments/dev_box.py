# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  actor:
    description: Who does this, for a run that finds the lock held. By default, the control node's user.
    type: str
  lock_timeout:
    description: Seconds to wait for the lock.
    type: int
    default: 30
  job:
    description: Set by the action plugin, to start the work or follow it.
    type: dict
notes:
  - The work runs in the background on the host, so it goes on if the connection or the playbook is lost.
    Its progress is shown every ten seconds, with passwords masked.
"""

    PAICTL = r"""
options:
  config_dir:
    description: The folder with C(layout.yaml) and C(services-configuration.yaml).
    type: path
    default: ~/pai-deploy/cluster-cfg
  executable:
    description: C(paictl.py), in a checkout of the cluster's OpenPAI release.
    type: path
    default: ~/pai-deploy/pai/paictl.py
  kubeconfig:
    description: The cluster's kubeconfig. By default, E(KUBECONFIG) or else C(~/.kube/config).
    type: path
"""

    KUBESPRAY = r"""
options:
  directory:
    description: The kubespray checkout that built the cluster, of release 2.11 or newer.
    type: path
    required: true
  inventory:
    description: The inventory file, relative to O(directory). Not needed if C(inventory/) holds only one of yours.
    type: str
  executable:
    description: The C(ansible-playbook) from the checkout's requirements. A path may be relative to O(directory).
    type: str
    default: ansible-playbook
  vars_files:
    description: Files of extra variables, relative to O(directory). None may set C(node) or C(nodes).
    type: list
    elements: str
    default: []
  vault_password_file:
    description: The file on the host with the password of kubespray's vault.
    type: str
"""
