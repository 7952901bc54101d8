"""The paictl stand-in, and the files that OpenPAI's quick start leaves on a dev box."""

from pathlib import Path

PROGRAM = Path(__file__).with_name("paictl.py")
CLUSTER_ID = "lab-pai"
ADMIN_PASSWORD = "adm1n-0f-the-lab"
LOGIN_PASSWORD = "sud0 in the lab"


def layout(master, workers):
    """Each is a dict of addresses by name."""
    machines = "".join(
        f'  - hostname: {name}\n    hostip: {ip}\n    machine-type: {sku}\n    pai-{role}: "true"\n'
        for role, sku, group in (("master", "master-machine", master), ("worker", "h100", workers))
        for name, ip in group.items()
    )
    return f"""machine-sku:
  master-machine:
    mem: 60Gi
    cpu:
      vcore: 24
  h100:  # rack 4
    computing-device:
      type: nvidia.com/gpu
      model: H100
      count: 2
    mem: 220Gi
    cpu:
      vcore: 24

machine-list:
{machines}"""


def services(workers):
    cells = "".join(f"        - cellAddress: {name}\n" for name in workers)
    return f"""cluster:
  common:
    cluster-id: {CLUSTER_ID}
    cluster-type: k8s

hivedscheduler:
  config: |
    physicalCluster:
      skuTypes:
        h100:
          gpu: 1
          cpu: 11
          memory: 102400Mi
      cellTypes:
        h100-NODE:
          childCellType: h100
          childCellNumber: 2
          isNodeLevel: true
        h100-NODE-POOL:
          childCellType: h100-NODE
          childCellNumber: {len(workers)}
      physicalCells:
      - cellType: h100-NODE-POOL
        cellChildren:
{cells}    virtualClusters:
      default:
        virtualCells:
        - cellType: h100-NODE-POOL.h100-NODE
          cellNumber: {len(workers)}
rest-server:
  default-pai-admin-password: {ADMIN_PASSWORD}
"""


def config_files(master, workers):
    return {
        "layout.yaml": layout(master, workers),
        "services-configuration.yaml": services(workers),
        "config.yaml": f'user: ops\npassword: "{LOGIN_PASSWORD}"\n',
    }


def hosts(master, workers):
    """As the real one does, it has the master in kube-node, and as a bare string in kube-master."""
    (first,) = master
    entries = "".join(
        f"    {name}:\n      ip: {ip}\n      access_ip: {ip}\n      ansible_host: {ip}\n      ansible_ssh_user: ops\n"
        f'      ansible_become_pass: "{LOGIN_PASSWORD}"\n'
        for name, ip in {**master, **workers}.items()
    )
    listed = "".join(f"        {name}:\n" for name in workers)
    return f"""all:
  hosts:
{entries}  children:
    kube-master:
      hosts:
        {first}
    kube-node:
      hosts:
        {first}:
{listed}    gpu:
      hosts:
{listed}    etcd:
      hosts:
        {first}:
    k8s-cluster:
      children:
        kube-node:
        kube-master:
    calico-rr:
      hosts: {{}}
"""
