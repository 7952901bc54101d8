---
argument_specs:
  inspect:
    short_description: Variables of a node that joins with kubeadm
    description: These are read from each node's own inventory variables.
    options:
      fleet_kubeadm_registration:
        description: >-
          More settings for kubeadm's `nodeRegistration`, such as `kubeletExtraArgs`, or `criSocket` on a machine with
          two container runtimes.
        type: dict
        default: {}
