---
argument_specs:
  main:
    short_description: Variables of a cluster that kubespray built
    options:
      fleet_kubespray_dir:
        description: The checkout on `fleet_controller`. For OpenPAI, by default `~/pai-deploy/kubespray`.
        type: str
      fleet_kubespray_inventory:
        description: >-
          Its inventory file, relative to the checkout. By default your only one under `inventory/`, and for OpenPAI
          `inventory/pai/hosts.yml`.
        type: str
      fleet_kubespray_executable:
        description: The `ansible-playbook` from the checkout's requirements.
        type: str
        default: ansible-playbook
      fleet_kubespray_vars_files:
        description: >-
          Files of extra variables, relative to the checkout. For OpenPAI, by default `openpai.yml` beside the inventory.
        type: list
        elements: str
      fleet_kubespray_vault_password_file:
        description: The file on `fleet_controller` with the password of kubespray's vault.
        type: str
      fleet_kubespray_timeout:
        description: How long each of its playbooks may take.
        type: raw
        default: 1h
      fleet_kubespray_reset:
        description: With `false`, a removal leaves the machines as they are.
        type: bool
        default: true
  inspect:
    short_description: Variables of a node that kubespray adds
    description: These are read from each node's own inventory variables.
    options:
      fleet_kubespray_ip:
        description: Its IPv4 address in the cluster. By default the one that it has there, or that of `ansible_host`.
        type: str
      fleet_kubespray_addresses:
        description: >-
          Further addresses for its entry, by variable, such as `ip6`, `access_ip` or `ansible_host`. An empty one is
          left out. By default `ip6` is its only lasting address in the workers' /64, and `ansible_host` is the IPv4
          address in your inventory. A run asks for any other that it needs.
        type: dict
        default: {}
      fleet_kubespray_groups:
        description: More groups of kubespray's inventory to put it in.
        type: list
        elements: str
        default: []
