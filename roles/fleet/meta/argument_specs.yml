---
argument_specs:
  main:
    short_description: Variables of a run, on any platform
    description: The collection's playbooks use this role. An empty string means unset.
    options:
      fleet_platform:
        description: >-
          What schedules the nodes: `slurm`, `kubernetes`, `openpai`, `hyperpod`, `conductor`, or another collection's
          as `namespace.collection.name`.
        type: str
      fleet_controller:
        description: The inventory host where the platform's commands run.
        type: str
      fleet_cluster_group:
        description: The inventory group that holds this cluster's hosts, where there are several. Other hosts are ignored.
        type: str
      fleet_login_nodes:
        description: Login nodes, which are told of removals and are never selected. By default, the group `login_nodes`.
        type: raw
      fleet_nodes:
        description: >-
          A list, or text with commas, spaces, new lines and ranges, of up to 65,536 nodes. Kubernetes and HyperPod take
          addresses too. Adding defaults to the group `new_nodes`.
        type: raw
      fleet_idle:
        description: >-
          Remove or drain idle nodes instead of named ones, as many as the budget allows, from `fleet_group` if set. A
          node that queued work could use is not idle. With none idle, the run succeeds.
        type: bool
        default: false
      fleet_group:
        description: >-
          The partition, pool, node label or instance group that `fleet_idle`, `fleet_count`, `status`,
          `health_sweep`, `benchmark_nodes`, `repair_nodes`, `scale_nodes` and `publish_capabilities` look at.
        type: str
      fleet_count:
        description: >-
          Remove or drain idle nodes until `fleet_group` has this many left, or add up to it: from `standby_nodes`, or
          HyperPod's instances.
        type: int
      fleet_min:
        description: The fewest nodes that `scale_nodes` keeps in service. By default none. See C(docs/scaling.md).
        type: int
      fleet_max:
        description: The most nodes that it lets the group have. HyperPod needs it; elsewhere it is all of `standby_nodes`.
        type: int
      fleet_spare:
        description: How many nodes it keeps idle, for the next job. By default none.
        type: int
      fleet_idle_for:
        description: >-
          How long a node is idle before it is given back. On Kubernetes, each pass in that time must find it idle. By
          default `10m`.
        type: raw
      fleet_boot_timeout:
        description: How long a machine may take to come up after the `power_on` hook.
        type: raw
        default: 15m
      fleet_exclude:
        description: Nodes to leave out of any selection, written as `fleet_nodes` is.
        type: raw
      fleet_select:
        description: A request that narrows the selection, such as `h100,count=8` or `training`. See C(docs/capabilities.md#requests).
        type: raw
      fleet_capabilities:
        description: Your own capabilities, as rules by name. See C(docs/capabilities.md#your-own).
        type: dict
        default: {}
      fleet_publish:
        description: With `false`, `add_nodes` gives new nodes no capability features or labels.
        type: bool
        default: true
      fleet_placement:
        description: A cloud's name in clouds.yaml, or its settings. The workflows then keep its Placement in step. See C(docs/placement.md).
        type: raw
      fleet_max_unavailable:
        description: How many of a group's workers may be out at once, as a count or a percentage, rounded up.
        type: raw
        default: 25%
      fleet_drain_timeout:
        description: >-
          How long a removal or a repair waits for each node's jobs, in seconds or as text such as `90m` or `7d`.
          With `detach`, it waits only if you set this.
        type: raw
        default: 1h
      fleet_on_timeout:
        description: >-
          What then happens to busy nodes. `fail` and `detach` leave them draining, and with `detach` the run succeeds.
          `resume` opens them again, and the run fails. `force` ends their jobs.
        type: str
        choices: [fail, detach, resume, force]
        default: fail
      fleet_signal:
        description: >-
          Before `force` ends a job, the signal that it gets: on Slurm `HUP`, `INT`, `QUIT`, `USR1`, `USR2`, `TERM`,
          `URG` or `XCPU`, with `B:` in front for its batch script. With only `fleet_grace` it is `TERM`. See
          C(docs/rolling.md#checkpoints).
        type: str
      fleet_grace:
        description: How long the job then has to save its work, up to an hour. With only `fleet_signal` it is `2m`.
        type: raw
      fleet_window:
        description: >-
          When a removal or a repair may begin on a node, such as `2027-01-09 08:00 Europe/Berlin` or
          `Sat,Sun 22:00-06:00 UTC`. See C(docs/rolling.md#windows).
        type: str
      fleet_backfill:
        description: On Slurm, a healthy node that waits for its last job takes the jobs that will end before it.
        type: bool
      fleet_together:
        description: >-
          The nodes that go out and return as one: `nvlink`, `switch`, `block`, a label or feature, or `none`. For a
          repair it is `nvlink` unless set. See C(docs/rolling.md#racks).
        type: str
      fleet_reason:
        description: Your words or ticket number, kept in the marker.
        type: str
      fleet_open:
        description: With `false`, proven nodes stay closed until `resume_nodes`.
        type: bool
        default: true
      fleet_take_over:
        description: >-
          Adopt selected nodes that somebody else closed, replacing their reason. It also overrules another run's
          unfinished work, a removal, and HyperPod's findings.
        type: bool
        default: false
      fleet_take_over_reasons:
        description: >-
          Adopt only the Slurm nodes whose reason holds one of these texts, in any letter case. Text is cut at commas,
          and a list is not. It needs no `fleet_take_over`, and narrows that. See C(docs/workflows.md#taking-over).
        type: list
        elements: str
      fleet_max_faults:
        description: >-
          How many faults a node may have in how long, or `off`. A number alone is for seven days. A node that has more
          stays closed until a person clears it. See C(docs/history.md#repeat-offenders).
        type: raw
        default: 2 in 7d
      fleet_clear_faults:
        description: Let `resume_nodes` open named nodes that are over `fleet_max_faults`, and count their faults anew.
        type: bool
      fleet_hooks:
        description: >-
          Task files, by absolute path or from the working folder. They cannot use our roles, and their handlers run
          right after them. `after_drain` and `after_leave` run once for the nodes that close or leave together. If
          `--limit` omits the controller, they run on the first host. See
          C(docs/workflows.md#hooks).
        type: dict
        default: {}
      fleet_smoke_command:
        description: The smoke job's shell command. By default, every GPU runs a CUDA kernel and is measured.
        type: str
      fleet_smoke_user:
        description: Who runs our jobs on Slurm.
        type: str
        default: root
      fleet_smoke_timeout:
        description: How long the smoke job may take.
        type: raw
        default: 5m
      fleet_acceptance_command:
        description: >-
          A shell command for one job across nodes, such as nccl-tests. `add_nodes` runs it on the new nodes, and
          `benchmark_nodes` on members. See C(docs/speed.md#links).
        type: str
      fleet_acceptance_floor:
        description: The least `Avg bus bandwidth`, in GB/s, that the acceptance job must print.
        type: float
      fleet_acceptance_min_nodes:
        description: With fewer healthy new nodes than this they stay closed, since the job would not test the network.
        type: int
        default: 2
      fleet_acceptance_timeout:
        description: How long each acceptance job may take.
        type: raw
        default: 10m
      fleet_speed_warn:
        description: A GPU or link that is this far under its peers gets a warning. See C(docs/speed.md).
        type: raw
        default: 10%
      fleet_speed_fail:
        description: One that is this far under them fails.
        type: raw
        default: 30%
      fleet_benchmark_drain:
        description: Let `benchmark_nodes` drain the nodes that fail.
        type: bool
        default: false
      fleet_plan:
        description: >-
          A saved plan to apply, as its file's path or as the plan itself. It carries the selection, the budget, the
          settings of waiting, rolling, scaling and taking over, `fleet_reason`, `fleet_open`, `fleet_publish`,
          `fleet_clear_faults`, `fleet_sweep_drain`, `fleet_repair` and `fleet_repair_tasks`. See C(docs/plans.md).
        type: raw
      fleet_sweep_drain:
        description: Let `health_sweep` drain the nodes that fail, and reopen those that it drained or may take over once they pass.
        type: bool
        default: false
      fleet_sweep_max_failing:
        description: If more of the open nodes than this count or percentage fail at once, a sweep or a benchmark drains none.
        type: raw
        default: 20%
      fleet_repair:
        description: >-
          What `repair_nodes` does to an empty node: `reboot` it, `power_cycle` it by the power hooks, `replace` its
          HyperPod instance, or only run your `tasks`.
        type: str
        choices: [reboot, power_cycle, tasks, replace]
        default: reboot
      fleet_repair_tasks:
        description: A file of tasks that `repair_nodes` runs on each empty node, before a reboot or after a replacement.
        type: str
      fleet_repair_timeout:
        description: How long a reboot or a replacement may take.
        type: raw
        default: 1h
      fleet_lock_timeout:
        description: Seconds to wait for the cluster's lock.
        type: int
        default: 30
      fleet_report_dir:
        description: Where reports go on the control node.
        type: str
        default: fleet-reports
      fleet_keep_reports:
        description: >-
          Delete the reports, pages, plans and evidence there that are older than this, such as `30d`. Rename one to keep
          it. By default all stay.
        type: raw
      fleet_metrics_file:
        description: >-
          A `.prom` file on the control node for node exporter's textfile collector. You must be able to write to its
          directory. It is replaced atomically, with mode 0644, and a damaged one is begun anew. See
          C(docs/alerts.md#metrics).
        type: str
      fleet_notify:
        description: >-
          Apprise URLs to send messages to, as a list or one on each line. They are secrets. Certificates are always
          checked, and `verify=no` is refused. See C(docs/alerts.md#notifications).
        type: raw
      fleet_save_baseline:
        description: A file on the control node where `preflight` or `benchmark_nodes` saves the profiles of the nodes that pass.
        type: str
  inspect:
    short_description: Variables of a node, on any platform
    description: These are read from each node's own inventory variables.
    options:
      fleet_expected_gpus:
        description: How many GPUs the node must have. `0` declares a CPU-only worker.
        type: int
      fleet_preflight:
        description: Options for `gpu_preflight`, such as `skip`, `thresholds` and `fail_on`.
        type: dict
        default: {}
      fleet_pci_ids:
        description: More devices for M(gpufleet.cluster.accelerator_facts) to count, as its `pci_ids`.
        type: list
        elements: dict
        default: []
      fleet_switch:
        description: Its leaf switch, for the search for slow links, where the scheduler does not know it.
        type: str
      fleet_standby_like:
        description: >-
          For a standby machine that has never been a member, a node with the same hardware. By default the group's. The
          machine's own variables, such as `fleet_expected_gpus`, override that.
        type: str
      fleet_baseline:
        description: A file from `fleet_save_baseline` to compare the node with.
        type: str
