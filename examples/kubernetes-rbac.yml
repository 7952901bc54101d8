---
# The least that the workflows need, for the service account kube-system/gpufleet. Apply it with kubectl.
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: ServiceAccount
    metadata: {name: gpufleet, namespace: kube-system}

  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata: {name: gpufleet}
    rules:
      - {apiGroups: [""], resources: [nodes], verbs: [get, list, create, patch, delete]}
      - {apiGroups: [""], resources: [pods], verbs: [list, delete]}  # delete is for fleet_on_timeout=force.
      - {apiGroups: [""], resources: [events], verbs: [create]}  # So is this.
      - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
      - {apiGroups: [""], resources: [configmaps], resourceNames: [cluster-info], verbs: [get]}
      - {apiGroups: [apps], resources: [statefulsets], verbs: [list]}
      - {apiGroups: [""], resources: [persistentvolumes], verbs: [list]}
      - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list]}
      - {apiGroups: [resource.k8s.io], resources: [resourceslices], verbs: [list]}
      - {apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [create]}  # For benchmark_nodes.
      - {apiGroups: [nvidia.com], resources: [clusterpolicies], verbs: [list]}
      # For scale_nodes.
      - {apiGroups: [""], resources: [configmaps], resourceNames: [cluster-autoscaler-status], verbs: [list]}
      - {apiGroups: [""], resources: [configmaps], resourceNames: [hivedscheduler-config], verbs: [get]}
      - {apiGroups: [resource.k8s.io], resources: [resourceclaims], verbs: [list]}
      - {apiGroups: [scheduling.volcano.sh, scheduling.x-k8s.io], resources: [podgroups], verbs: [list]}

  - apiVersion: rbac.authorization.k8s.io/v1
    kind: Role
    metadata: {name: gpufleet, namespace: kube-system}
    rules:
      - {apiGroups: [""], resources: [pods], verbs: [create, delete]}
      - {apiGroups: [""], resources: [pods/log], verbs: [get]}  # For fleet_acceptance_command.
      - {apiGroups: [resource.k8s.io], resources: [resourceclaims], verbs: [create]}
      - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, patch, delete]}
      # Only for adding with kubeadm, whose tokens are secrets. This comes close to being an administrator.
      - {apiGroups: [""], resources: [secrets], verbs: [list, create, delete]}

  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata: {name: gpufleet}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: gpufleet}
    subjects: [{kind: ServiceAccount, name: gpufleet, namespace: kube-system}]

  - apiVersion: rbac.authorization.k8s.io/v1
    kind: RoleBinding
    metadata: {name: gpufleet, namespace: kube-system}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: gpufleet}
    subjects: [{kind: ServiceAccount, name: gpufleet, namespace: kube-system}]
