#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: spark_instance_group
short_description: Create, start, stop or delete a Spark instance group of IBM Spectrum Conductor
description:
  - Works through ascd's REST API, from any host that reaches it, and waits for each change.
  - An existing group is held only to the options that you give. Its Spark parameters are corrected, for which a
    running group is stopped and started again. Any other difference is an error.
  - Where the server does not show a group's settings, the task warns and leaves those alone.
  - Values whose names look like a password, secret, token, credential or key are masked in diffs and results, and
    nothing is written to the host's journal.
  - On a host with C(egosh) it also checks that the CPU executors' resource group holds every GPU executor host, and
    gives two consumers rebalancing off and a reclaim grace period of 99999 before the start. Elsewhere it warns that it
    did not. The playbook C(spark_instance_group) does both, and checks the deploy directory.
  - It has met only a stand-in. C(docs/conductor.md) lists what a live server has to confirm.
author:
  - The gpufleet.cluster maintainers (@gpufleet)
extends_documentation_fragment:
  - gpufleet.cluster.attributes
  - gpufleet.cluster.conductor
  - gpufleet.cluster.conductor.rest
  - gpufleet.cluster.conductor.egosh
options:
  name:
    description: The group's exact name. A new one starts with a letter, and has letters, digits, C(-) and C(_).
    type: str
    required: true
  state:
    description:
      - V(present) is created and deployed, whether it runs or not. V(started) and V(stopped) are that too.
      - V(absent) stops, undeploys and deletes it.
    type: str
    choices: [present, started, stopped, absent]
    default: present
  profile:
    description:
      - The kind of training. A new group with no O(template) gets V(single_node). The profiles stand in for the
        console's C(dli-sig-template-2.3.3), and set these C(SPARK_EGO_) parameters to the values in IBM's manual.
      - All set C(EXECUTOR_IDLE_TIMEOUT=6000), and C(EXECUTOR_SLOTS_MAX), C(EXECUTOR_SLOTS_RESERVE) and their C(GPU_)
        forms to 1.
      - V(distributed) adds C(AUTOSCALE_GPU_SLOTS_PER_TASK=1,2,4), C(APP_SCHEDULE_POLICY=fifo),
        C(ENABLE_PREEMPTION=false) and, from IBM's installer, C(SLOTS_REQUIRED_TIMEOUT=3600).
      - V(elastic) adds C(AUTOSCALE_GPU_SLOTS_PER_TASK=1), C(APP_SCHEDULE_POLICY=fairshare), C(ENABLE_PREEMPTION=true)
        and C(RECLAIM_GRACE_PERIOD=200).
    type: str
    choices: [single_node, distributed, elastic]
  template:
    description:
      - An exported group as the base, given as a path on the task's host, JSON text or a dictionary, of up to 1 MiB.
      - The profile and the other options go on top. Its ports are chosen anew.
    type: raw
  deploy_home:
    description: The group's own directory on each host. A new group needs it.
    type: str
  shared_fs:
    description: C(DLI_SHARED_FS), whose C(conf) folder becomes C(SPARK_EGO_CONF_DIR_EXTRA). A new group needs it.
    type: str
  resource_groups:
    description: A new group needs all three.
    type: dict
    suboptions:
      driver:
        description: For the drivers, and the Spark masters and history server.
        type: str
      cpu:
        description: For CPU executors and the shuffle service. It must hold all CPU and GPU executor hosts.
        type: str
      gpu:
        description: For GPU executors. It must not be the drivers'.
        type: str
  execution_user:
    description: Who the group runs as. A new group gets V(egoadmin).
    type: str
  spark_version:
    description: A new group gets V(2.3.3). The profile's values apply to any version.
    type: str
  python_version:
    description: V(2.7) sets the variable C(PYTHON_VERSION) to V(python2). Without it a group uses Python 3.6.
    type: str
    choices: ["2.7", "3.6", python2, python3]
  java_home:
    description: C(JAVA_HOME), which Caffe needs. The path must be the same on all hosts.
    type: str
  slots_required_timeout:
    description: Seconds that a job waits for its slots. The profile V(distributed) sets V(3600).
    type: int
  env:
    description: More environment variables for the group.
    type: dict
    default: {}
  spark_parameters:
    description:
      - Any Spark parameters. They take precedence over everything else. None is ever removed from a group.
      - Ports that are left out are the next above those in use, from 7077, 8780, 6066, 7337, 18080 and 28082.
    type: dict
    default: {}
  parameters:
    description: Any entries for the request's C(parameters), such as C(impersonate) or C(sparkhs_rg_param).
    type: dict
    default: {}
  consumer_path:
    description: The consumer that the group's own are under. A new group gets V(/).
    type: str
  consumers:
    description:
      - The consumers to set, as paths that may be relative to O(consumer_path). V([]) leaves them all alone.
      - By default the batch master's and the executors', which are C(<name>-spark) and C(<name>-sparkexecutor)
        unless a template or the server names others.
    type: list
    elements: str
  force:
    description: Stop or delete the group although applications run in it, or although that cannot be told.
    type: bool
    default: false
  timeout:
    description: Seconds to wait for each change. A server that stops answering is tried again until then.
    type: int
    default: 1200
"""

EXAMPLES = r"""
- name: Run a group for distributed training
  gpufleet.cluster.spark_instance_group:
    url: https://mgmt1.example.org:8643
    username: Admin
    password: "{{ vault_conductor_password }}"
    name: dli
    state: started
    profile: distributed
    deploy_home: /opt/sig/dli
    shared_fs: /gpfs/dlfs1
    resource_groups: {driver: ComputeHosts, cpu: ComputeHosts, gpu: GPUHosts}

- name: Delete it, unless applications run in it
  gpufleet.cluster.spark_instance_group:
    name: dli
    state: absent
"""

RETURN = r"""
actions:
  description: What was or would be done, V(create), V(stop), V(configure), V(deploy), V(start), V(delete), V(wait).
  returned: success, and once the server was called
  type: list
  elements: str
instance_group:
  description: The group as M(gpufleet.cluster.spark_instance_group_info) returns it, or V(null) if there is none.
  returned: success
  type: dict
drift:
  description:
    - The settings that differed, each with C(current) and C(wanted).
    - V(null) if none was seen to differ, and the server does not show all that were asked for.
  returned: success
  type: dict
consumers:
  description: The paths of the consumers that need the settings.
  returned: success
  type: list
  elements: str
notes:
  description: The task's warnings.
  returned: success
  type: list
  elements: str
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._conductor import connection, egosh, wanted
from ..module_utils._conductor.manage import manage, secrets
from ..module_utils._module import run_module
from ..module_utils._secrets import UnloggedModule

ARGUMENT_SPEC = {**connection.ARGUMENT_SPEC, **egosh.ARGUMENT_SPEC, **wanted.ARGUMENT_SPEC}


def change(module: AnsibleModule) -> dict[str, Any]:
    result = manage(module.params, module.check_mode)
    for note in result["notes"]:
        module.warn(note)
    return result


def main() -> None:
    module = UnloggedModule(ARGUMENT_SPEC, supports_check_mode=True)
    module.no_log_values.update(secrets(module.params))
    run_module(module, lambda: change(module))


if __name__ == "__main__":
    main()
