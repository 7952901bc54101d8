#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: gpu_preflight
short_description: Decide whether a GPU node is fit to take jobs
description:
  - Checks the GPUs, the fabric, the host and the container runtime in one run, with nothing installed on the node.
  - What cannot be read never passes. What the hardware does not support is skipped, with the reason.
  - Every check is listed in C(docs/preflight.md).
  - If NVML hangs, C(driver) fails and the checks that need NVML are skipped. If C(driver) is not among the checks,
    they fail in its place.
  - An empty string means that an option is unset.
author:
  - The gpufleet.cluster maintainers (@gpufleet)
extends_documentation_fragment:
  - gpufleet.cluster.attributes.info
  - gpufleet.cluster.nvml
attributes:
  check_mode:
    details: The checks of the group C(active) are skipped.
options:
  platform:
    description:
      - What the node is to join, which picks the default checks. Leave it unset for a bare host.
      - Any platform adds C(sudo), C(static_address) and C(name_resolution).
        V(kubernetes) and V(openpai) also add the group C(runtime).
    type: str
    choices: [slurm, kubernetes, openpai]
  expected_gpus:
    description:
      - The number of whole GPUs. V(0) declares a CPU-only worker.
      - A GPU that was dead at boot is not even on the PCI bus, so only this or a comparison shows that it is gone.
    type: int
  in_service:
    description:
      - The node is a live member, so busy or warm GPUs and other work are normal, and active checks do not run.
      - IMEX that is not ready or is down, and a O(baseline) that lacks the node's GPU model, then only warn.
    type: bool
    default: false
  later:
    description:
      - What the machine gets only once it has joined its cluster, and so may lack now. Active checks do not run.
      - A driver that is there is checked all the same.
    type: list
    elements: str
    choices: [driver, container_runtime, nvidia_runtime]
    default: []
  checks:
    description:
      - Run only these checks or groups.
      - The groups are C(gpu), C(fabric), C(host), C(runtime), C(compare), C(speed), C(active) and C(all).
        C(driver) is NVML loading and answering.
    type: list
    elements: str
    default: []
  skip:
    description: Checks or groups not to run. They are reported as skipped.
    type: list
    elements: str
    default: []
  regrade:
    description: Maps a check or group to V(warn) or V(fail), the status that it gets when it finds a problem.
    type: dict
    default: {}
  fail_on:
    description: The verdict from which the task fails.
    type: str
    choices: [fail, warn, never]
    default: fail
  thresholds:
    description: Limits of the checks. Those without a default are not enforced until they are set.
    type: dict
    suboptions:
      min_driver: {description: Oldest driver version. Quote it., type: raw}
      min_cuda: {description: Oldest CUDA version that the driver must support., type: raw}
      min_gpu_memory_gib: {description: Memory of each GPU as sold. The usable size may be 8% less., type: float}
      max_ecc_uncorrected: {description: Uncorrected ECC errors since the last reset., type: int, default: 0}
      max_ecc_corrected: {description: Corrected ECC errors since the last reset., type: int, default: 1000000}
      max_remapped_rows: {description: Rows remapped for uncorrected errors., type: int, default: 511}
      max_retired_pages: {description: Retired pages of both kinds., type: int, default: 62}
      min_pcie_width:
        description: PCIe lanes. Replaces the comparison with the GPU's maximum, which lets a card in a VM have half.
        type: int
      min_pcie_generation: {description: PCIe generation of GPU and slot. Replaces the comparison of GPUs., type: int}
      max_pcie_replays_per_minute: {description: PCIe replays averaged since boot., type: float, default: 8}
      min_nvlinks:
        description:
          - Active NVLinks of each GPU. Replaces the comparison between GPUs.
          - Without it, a GPU behind NVSwitches needs all its links, which are 18 on an H100, H200, B200, B300, GB200
            or GB300.
        type: int
      max_nvlink_recoveries:
        description:
          - Recoveries of one NVLink beyond the median of the GPU's other links.
          - A tenth of this beyond them warns, and so does this number in all.
        type: int
        default: 100
      max_nvlink_errors_per_hour:
        description:
          - Replays, CRC or symbol errors of one NVLink, averaged since boot.
          - It warns only if the link also has over ten times as many as the GPU's others.
        type: float
        default: 120
      max_temperature: {description: Degrees Celsius. Replaces the GPU's own limit for its core., type: int}
      min_temperature_margin: {description: Degrees that an idle GPU must be under its limit., type: int, default: 5}
      min_power_limit_percent: {description: Power limit as a share of the default., type: float, default: 100}
      max_idle_gpu_memory_mib: {description: GPU memory in use with no visible process., type: int, default: 2048}
      min_infiniband_ports:
        description:
          - Active InfiniBand ports at full rate. RoCE ports count instead if the node has fewer InfiniBand ports than
            this, up or down.
          - The ports through which a B200 or B300 manages its NVSwitches do not count. Telling them apart takes root.
        type: int
      min_infiniband_gbps: {description: The full rate of a port., type: float}
      max_link_downs_per_day: {description: Link losses of a port averaged since boot., type: float, default: 5}
      max_symbol_errors_per_hour: {description: Symbol errors averaged since boot., type: float, default: 120}
      min_efa_devices: {description: Active Elastic Fabric Adapters., type: int}
      min_kernel: {description: Oldest kernel version. Quote it., type: raw}
      min_cpus: {description: Online logical CPUs., type: int, default: 1}
      max_load_per_cpu: {description: Five-minute load average for each CPU., type: float}
      min_memory_gib: {description: Installed memory. The usable size may be 5% less., type: float}
      min_free_memory_gib: {description: Available memory., type: float, default: 0.25}
      min_free_disk_gib: {description: Free space on each of O(disk_paths)., type: float, default: 0.5}
      max_disk_percent: {description: Used space from which a disk draws a warning., type: float, default: 95}
      max_clock_skew: {description: Seconds between a free-running clock and ours., type: float, default: 120}
  xids:
    description:
      - Maps an Xid number to V(pass), V(warn), V(fail) or V(reset), over the built-in table.
      - V(reset) fails until the driver says that the GPU needs no recovery, and then warns.
    type: dict
    default: {}
  baseline:
    description:
      - The RV(profile) of a good node, or a list of them, to compare with. JSON text is accepted too.
      - One of them must have the node's GPU model.
    type: raw
  allowed_processes:
    description: Names or shell patterns of processes that do not count as foreign work.
    type: list
    elements: str
    default: []
  infiniband_devices:
    description:
      - Names or shell patterns of the adapters that jobs use. All their ports must be active.
      - Only with this option are InfiniBand and RoCE ports counted together.
    type: list
    elements: str
    default: []
  supported_os:
    description: Allowed systems by their C(ID) in os-release, such as V(rocky), V(rocky 9) or V(ubuntu>=22.04).
    type: list
    elements: str
    default: []
  reach:
    description: Each C(host:port) that the node must resolve and connect to in 5 seconds, such as the controller.
    type: list
    elements: str
    default: []
  registry:
    description:
      - Host or URL of an image registry or mirror. No login is made.
      - Its C(/v2/) must answer with success or 401 within 40 seconds.
    type: str
  validate_certs:
    description: Verify the TLS certificate of O(registry).
    type: bool
    default: true
  ca_path:
    description: A PEM file on the node with the authority that signed the certificate of O(registry).
    type: path
  disk_paths:
    description: Folders whose file systems must have room.
    type: list
    elements: str
    default: [/, /var]
  mounts:
    description:
      - Folders that must be on a mounted file system that answers within 15 seconds.
      - One on the root file system, or under an unmounted entry of C(/etc/fstab), fails.
    type: list
    elements: str
    default: []
  storage_clients:
    description: File system types that the node must be able to mount, such as V(nfs) or V(lustre).
    type: list
    elements: str
    default: []
  control_node_time:
    description: The control node's clock. The action plugin sets this; leave it unset.
    type: float
  container_runtime:
    description:
      - The runtime to check. By default Docker for OpenPAI, and otherwise the one that is running.
      - Those of k3s, RKE2 and k0s are found too. Of several containerds, the kubelet's is checked.
    type: str
    choices: [docker, containerd, crio]
  container_image:
    description: An image in which to run C(nvidia-smi -L). It is pulled if the node lacks it. CRI-O needs Podman.
    type: str
  dcgm_level:
    description:
      - Run C(dcgmi diag) at this level. Above 1, it warns if only software was tested.
      - The check is skipped where DCGM declines to run under MIG. A skipped C(nccl_tests) draws no warning.
    type: int
    choices: [1, 2, 3, 4]
  active_command:
    description:
      - A test of your own that must exit with 0, as a command line or a list of words. No shell is involved.
      - It shows in the node's process list and log, so keep secrets out of it.
    type: raw
  active_timeout:
    description: Seconds that each active check may take.
    type: float
    default: 3600
"""

EXAMPLES = r"""
- name: Check a node with the defaults
  gpufleet.cluster.gpu_preflight:
  become: true

- name: Hold a Slurm candidate to the site's standard
  gpufleet.cluster.gpu_preflight:
    platform: slurm
    expected_gpus: 8
    reach: ["ctl:6817"]
    mounts: [/home, /scratch]
    thresholds: {min_driver: "550.90", min_infiniband_ports: 8, min_infiniband_gbps: 400}
    regrade: {persistence: fail}
    dcgm_level: 2
  become: true

- name: Look at a busy member without failing the play
  gpufleet.cluster.gpu_preflight:
    in_service: true
    checks: [gpu, fabric]
    fail_on: never
  become: true
  register: health
"""

RETURN = r"""
verdict:
  description: The worst status among the checks, V(pass), V(warn) or V(fail).
  returned: unless an option is wrong
  type: str
checks:
  description: The selected checks, in the order in which they ran.
  returned: unless an option is wrong
  type: list
  elements: dict
  contains:
    name: {description: The check's name., type: str}
    status: {description: "V(pass), V(warn), V(fail) or V(skip).", type: str}
    message: {description: What was seen., type: str}
    remedy: {description: What to do. Empty unless the check found a problem., type: str}
gpus:
  description: The GPUs that the driver lists, whatever checks ran. A value that could not be read is null.
  returned: unless an option is wrong
  type: list
  elements: dict
  contains:
    index: {description: NVML's index., type: int}
    name: {description: The model., type: str}
    uuid: {description: The UUID., type: str}
    serial: {description: The board's serial number., type: str}
    minor: {description: The N of C(/dev/nvidiaN)., type: int}
    pci_address: {description: The address as sysfs writes it., type: str}
    memory_mib: {description: Total memory. Null where the GPU shares the host's., type: int}
    compute_capability: {description: The CUDA compute capability., type: str}
    vbios: {description: The VBIOS version., type: str}
    pcie_width: {description: PCIe lanes in use., type: int}
    nvlinks: {description: Active NVLinks., type: int}
    mig_enabled: {description: Whether MIG mode is on., type: bool}
    mig_devices: {description: The profile of each MIG instance., type: list, elements: str}
    counters: {description: "ECC errors, remapped rows, retired pages and PCIe replays, by name.", type: dict}
xids:
  description:
    - The C(boot)'s id, and what is C(logged) in it, each with a C(pci_address), C(code), C(count) and C(last) detail.
    - Empty if there is no Xid, or the check V(xid) did not run.
  returned: unless an option is wrong
  type: dict
profile:
  description:
    - The node in brief, to compare with others or to save as O(baseline).
    - C(nvlink_domain) is C(CLUSTER_UUID.CLIQUE) where NVLink reaches other nodes, and otherwise null.
      It is not compared.
  returned: unless an option is wrong
  type: dict
  sample:
    version: 1
    model: NVIDIA H100 80GB HBM3
    gpu_count: 8
    driver: 580.82.07
    vbios: 96.00.99.00.01
    gpu_memory_mib: 81559
    pcie_width: 16
    pcie_generation: 5
    nvlinks: 18
    nvlink_domain: null
    mig_layout: "off"
    host_memory_mib: 2063920
    rdma_ports: 8
    kernel: 6.8.0-60-generic
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._module import run_module
from ..module_utils._preflight.host import Host
from ..module_utils._preflight.options import ARGUMENT_SPEC, parse
from ..module_utils._preflight.runner import preflight


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    run_module(module, lambda: preflight(parse(module.params), Host(), check_mode=module.check_mode))


if __name__ == "__main__":
    main()
