# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  prefix:
    description:
      - Where Slurm is installed, such as V(/opt/slurm).
      - By default its programs are looked for on PATH, beside the daemon that systemd starts, and in the usual places.
    type: path
"""

    LOCK = r"""
options:
  actor:
    description: Who makes the change, for markers and the lock. The playbooks and slurm_drain name the operator.
    type: str
    default: ansible
  lock_file:
    description: The cluster's lock. All who change one cluster must use the same file.
    type: path
    default: /run/gpufleet.lock
  lock_timeout:
    description: Seconds to wait for the lock, before failing with the name of its holder.
    type: int
    default: 30
"""

    FILES = r"""
options:
  files:
    description: RV(gpufleet.cluster.slurm_conf_info#module:files), read on the controller.
    type: list
    elements: dict
    default: []
    suboptions:
      path: {description: The file., type: path, required: true}
      kind: {description: The file that it is or is included by., type: str, required: true}
      content: {description: Its bytes as Latin-1., type: str, required: true}
      digest: {description: Its SHA-256., type: str, required: true}
      mode: {description: The mode of a new copy., type: int, required: true}
      uid: {description: The owner of a new copy., type: int, required: true}
      gid: {description: The group of a new copy., type: int, required: true}
      includes: {description: Not used., type: list, elements: list}
"""
