---
argument_specs:
  main:
    short_description: Variables of a Kubernetes cluster
    options:
      fleet_controller:
        description: The inventory host that calls the API. It needs the Python library `kubernetes`.
        type: str
        default: localhost
      fleet_kubeconfig:
        description: >-
          A kubeconfig on that host. By default the `K8S_AUTH_*` variables, `KUBECONFIG`, `~/.kube/config` or
          `/etc/kubernetes/admin.conf`.
        type: str
      fleet_kubernetes_context:
        description: Its context. By default the current one.
        type: str
      fleet_kubernetes_server:
        description: >-
          The API server's URL. A run whose credentials lead to another is refused. Without it, up to four of the
          inventory's machines are asked, and a run is refused if some are not the cluster's nodes and none is.
        type: str
      fleet_kubernetes_become:
        description: Call the API as root. By default only on a remote controller of a kubeadm cluster.
        type: bool
      fleet_kubernetes_namespace:
        description: Where the lock and the smoke pods are.
        type: str
        default: kube-system
      fleet_kubernetes_pool_label:
        description: >-
          The label whose value names a node's pool, for the budget. By default its HyperPod instance group, its GPU
          model (`nvidia.com/gpu.product`), or else `gpu` or `cpu`.
        type: str
      fleet_kubernetes_delete_emptydir_data:
        description: Evict services that have an `emptyDir` volume on disk, whose data is then lost.
        type: bool
        default: false
      fleet_kubernetes_delete_local_data:
        description: >-
          Remove or replace nodes that have the only copy of a PersistentVolume, whose data is then lost. That covers
          `local`, `hostPath` and drivers' volumes that name the node, if they are or were claimed. A `hostPath`
          volume with no node affinity belongs to each node where a pod mounts it, or did when we drained it.
        type: bool
        default: false
      fleet_kubernetes_pod_rules:
        description: >-
          Your own rules for which pods are waited for and which are evicted. Each has an `action`, `wait` or `evict`,
          and any of `namespace`, `owner`, `labels` and `gpu`, which must all fit. `owner` is the kind of the pod's
          owner, or of its StatefulSet's owner. It and `namespace` take lists, and they and the labels' values take
          `*`.
        type: list
        elements: dict
        default: []
      fleet_kubernetes_usual_taints:
        description: >-
          Keys of taints that set some nodes of a pool aside for a use, so that the budget does not count those as
          out. `dedicated`, `*/gpu` and `node-role.kubernetes.io/*` need no listing. Nor does a taint that the whole
          pool has, or that a user's pod tolerates by name, unless Kubernetes, an autoscaler or HyperPod takes nodes
          out with it.
        type: list
        elements: str
        default: []
      fleet_kubernetes_driver_timeout:
        description: >-
          How long the GPU Operator may take to bring up a node's GPUs. Its driver is found under
          `/run/nvidia/driver`.
        type: raw
        default: 30m
      fleet_kubernetes_smoke_image:
        description: >-
          The image of the smoke pod and the keeper pod. The built-in smoke job needs `/bin/sh` and `python3` in it.
        type: str
        default: python:3.12-slim
      fleet_kubernetes_smoke_pod:
        description: >-
          Merged into the smoke pod's `spec`, for such as `runtimeClassName` and `imagePullSecrets`. Its key `container`
          is merged into the container.
        type: dict
        default: {}
      fleet_kubernetes_acceptance_image:
        description: The image for `fleet_acceptance_command`. By default the smoke pod's.
        type: str
      fleet_kubernetes_acceptance_pod:
        description: Merged over `fleet_kubernetes_smoke_pod` for that command, for such as RDMA devices and volumes.
        type: dict
        default: {}
  inspect:
    short_description: Variables of a Kubernetes node
    description: These are read from each node's own inventory variables.
    options:
      fleet_kubernetes_labels:
        description: Labels that it gets before its smoke pod.
        type: dict
        default: {}
      fleet_kubernetes_taints:
        description: Taints that it gets then, and keeps, each as `key=value:NoSchedule`.
        type: list
        elements: str
        default: []
      fleet_kubernetes_resources:
        description: >-
          What it must advertise. By default one `nvidia.com/gpu` for each GPU that the preflight found, or as many in
          DRA's class `gpu.nvidia.com`. Set it for MIG or shared GPUs, of which the smoke pod tries one slice or
          share.
        type: dict
        default: {}
