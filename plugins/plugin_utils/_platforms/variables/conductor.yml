---
argument_specs:
  main:
    short_description: Variables of a Conductor cluster
    options:
      fleet_conductor_top:
        description: Where Conductor is installed, on every host.
        type: str
        default: /opt/ibm/spectrumcomputing
      fleet_conductor_ignore_consumers:
        description: >-
          Patterns, with `*` for any text, for the consumers of services that run on every host. Their allocations are
          not waited for, and end with the host.
        type: list
        elements: str
        default: []
      fleet_conductor_timeout:
        description: How long a host may take to join its resource groups, to give up reclaimed work, or to be removed.
        type: raw
        default: 5m
  inspect:
    short_description: Variables of a Conductor host
    description: These may differ from host to host.
    options:
      fleet_conductor_resource_groups:
        description: The resource groups that the host must be in. By default, any one that takes users' work.
        type: list
        elements: str
        default: []
  logon:
    short_description: Conductor's credentials for the workflows
    description: These never enter a run's settings or report.
    options:
      conductor_username:
        description: A cluster administrator, for when egosh is not logged on. By default, `CONDUCTOR_USERNAME`.
        type: str
      conductor_password:
        description: >-
          Their password. By default, `CONDUCTOR_PASSWORD`. It is never on a command line.
        type: str
        no_log: true
