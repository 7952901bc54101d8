---
argument_specs:
  main:
    short_description: Variables of an OpenPAI cluster
    options:
      fleet_openpai_config_dir:
        description: The folder with layout.yaml and services-configuration.yaml.
        type: str
        default: ~/pai-deploy/cluster-cfg
      fleet_openpai_paictl:
        description: >-
          paictl.py in a checkout of the cluster's release, or a script that runs it. For the dev-box container, the
          script would do `docker run --rm -i --init`, with `/tmp` and the kubeconfig mounted at the same paths. That
          has not been tried.
        type: str
        default: ~/pai-deploy/pai/paictl.py
      fleet_openpai_timeout:
        description: How long each stop, push and start may take before the previous configuration is restored.
        type: raw
        default: 10m
  inspect:
    short_description: Variables of an OpenPAI worker
    description: These are read from each node's own inventory variables.
    options:
      fleet_openpai_machine_type:
        description: Its sku in layout.yaml. By default the only one that fits its GPUs.
        type: str
      fleet_openpai_virtual_cluster:
        description: The virtual cluster that gains or loses it. Not needed if only one can.
        type: str
      fleet_openpai_cell_type:
        description: Its chain of cells in HiveD. By default that of the other machines of its sku.
        type: str
      fleet_openpai_sku:
        description: For new hardware, the sku's definition as layout.yaml has it under `machine-sku`.
        type: dict
      fleet_openpai_hived_sku:
        description: >-
          For new hardware, the `cpu` and `memory` that HiveD hands out with each GPU. A machine without GPUs also needs
          `cells_per_node`.
        type: dict
        options:
          cpu:
            description: Whole cores for each cell.
            type: int
            required: true
          memory:
            description: Memory for each cell, such as `56334Mi`.
            type: str
            required: true
          cells_per_node:
            description: By default its number of GPUs.
            type: int
