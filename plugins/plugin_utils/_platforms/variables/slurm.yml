---
argument_specs:
  main:
    short_description: Variables of a Slurm cluster
    options:
      fleet_slurm_config_mode:
        description: >-
          `edit` changes slurm.conf. `include` writes only gpufleet_nodes.conf and gpufleet_gres.conf.
          `print` writes nothing, and prints the lines needed.
        type: str
        choices: [edit, include, print]
        default: edit
      fleet_slurm_edit_managed:
        description: Edit a file although its header says that another tool manages it.
        type: bool
        default: false
      fleet_slurm_restart_members:
        description: Allow restarting slurmd on the members, which static nodes need before Slurm 24.11.
        type: bool
        default: false
      fleet_slurm_node_kind:
        description: How new nodes join. `auto` follows `fleet_slurm_like`, or else is `dynamic` if any member is.
        type: str
        choices: [auto, static, dynamic]
        default: auto
      fleet_slurm_distribution:
        description: >-
          How nodes get slurm.conf. `auto` means `configless` with `enable_configless`, `shared` on a network file
          system or under a folder in the controller's `/etc/exports`, and otherwise `copied`. Set it if configless
          members also keep their own copy.
        type: str
        choices: [auto, configless, shared, copied]
        default: auto
      fleet_slurm_health_interval:
        description: >-
          How often a health check runs that Slurm does not start, such as NHC from cron. A node that it has failed under
          our marker then waits for its next verdict. Unset, it stays closed, or if Slurm starts a check too, waits
          only for that one.
        type: raw
      fleet_slurm_smoke_args:
        description: More srun options for the smoke and acceptance jobs, such as `--account=ops`.
        type: list
        elements: str
        default: []
      fleet_slurm_acceptance_args:
        description: More srun options for the acceptance job, such as `--mpi=pmix`.
        type: list
        elements: str
        default: []
  inspect:
    short_description: Variables of a Slurm node
    description: These are read from each node's own inventory variables.
    options:
      fleet_slurm_like:
        description: >-
          A member whose partitions, features, switch and weight the node copies, where no other variable sets them.
        type: str
      fleet_slurm_partitions:
        description: Its partitions. Not needed if there is only one, or if one takes the node already.
        type: list
        elements: str
        default: []
      fleet_slurm_features:
        description: Its features.
        type: list
        elements: str
        default: []
      fleet_slurm_switch:
        description: >-
          Its leaf switch or block. Not needed if there is only one. With topology.yaml it may be a list such as
          `fabric:leaf2,nvlink:block1`. For a ring or torus, set `Topology` in `fleet_slurm_attributes` instead.
        type: str
      fleet_slurm_gpu_type:
        description: The type in its Gres. By default, the cluster's own name for the model.
        type: str
      fleet_slurm_attributes:
        description: More settings for its NodeName line, such as `Weight`. They replace those read from the hardware.
        type: dict
        default: {}
      fleet_slurm_packages:
        description: Packages to install if it lacks slurmd, or munge where that is used. By default nothing is installed.
        type: list
        elements: str
        default: []
      fleet_slurm_prefix:
        description: Where Slurm is installed on this host, the controller included, if that is not found.
        type: str
      fleet_slurm_munge_key_path:
        description: Where munge's key is on this host, the controller included.
        type: str
        default: /etc/munge/munge.key
