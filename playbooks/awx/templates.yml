---
# What setup.yml makes in AWX. See docs/awx.md.

# No question has a default, since AWX would send it as an extra variable, and so override the inventory.
questions:
  - &nodes
    variable: fleet_nodes
    question_name: Nodes
    question_description: Names and ranges, such as gpu[03-04], with commas, spaces or new lines between them.
    type: textarea
    required: false
  - &group
    variable: fleet_group
    question_name: Group
    question_description: A partition, pool, node label or instance group.
    type: text
    required: false
  - &count
    variable: fleet_count
    question_name: Size of the group afterwards
    question_description: In place of naming nodes. Idle ones are taken out. New ones come from standby_nodes, or from HyperPod.
    type: integer
    min: 0
    max: 65536
    required: false
  - &idle
    variable: fleet_idle
    question_name: Take idle nodes
    question_description: In place of naming nodes, as many as the budget allows. Usually false.
    type: multiplechoice
    choices: &boolean ["true", "false"]
    required: false
  - &select
    variable: fleet_select
    question_name: Only nodes with
    question_description: A capability request, such as h100,count=8.
    type: text
    required: false
  - &exclude
    variable: fleet_exclude
    question_name: Nodes to leave out
    question_description: Names and ranges, which are taken out of any selection.
    type: textarea
    required: false
  - &cluster
    variable: fleet_cluster_group
    question_name: Cluster
    question_description: Its inventory group, if there are several and the nodes do not tell.
    type: text
    required: false
  - &reason
    variable: fleet_reason
    question_name: Reason
    question_description: Your words or a ticket number, kept on the node beside your name.
    type: text
    required: false
  - &budget
    variable: fleet_max_unavailable
    question_name: Nodes that may be out at once
    question_description: A count, or a percentage of the group. Usually 25%.
    type: text
    required: false
  - &drain_timeout
    variable: fleet_drain_timeout
    question_name: How long to wait for jobs
    question_description: Seconds, or text such as 90m or 7d. If it is not set, detach does not wait. Usually 1h.
    type: text
    required: false
  - &on_timeout
    variable: fleet_on_timeout
    question_name: If jobs still run then
    question_description: fail and detach leave the nodes draining, resume opens them, and force ends the jobs. Usually fail.
    type: multiplechoice
    choices: [fail, detach, resume, force]
    required: false
  - &signal
    variable: fleet_signal
    question_name: Signal before force ends a job
    question_description: Such as USR1, or B:USR1 for the batch script. Kubernetes sends only TERM.
    type: text
    required: false
  - &grace
    variable: fleet_grace
    question_name: Time for the job to save its work
    question_description: After the signal, up to an hour. With only a signal it is 2m.
    type: text
    required: false
  - &window
    variable: fleet_window
    question_name: Maintenance window
    question_description: When work on a node may begin, such as 2027-01-09 08:00 Europe/Berlin or Sat,Sun 22:00-06:00 UTC.
    type: text
    required: false
  - &backfill
    variable: fleet_backfill
    question_name: Let short jobs use a waiting node
    question_description: On Slurm, a healthy node takes the jobs that will end before its last one.
    type: multiplechoice
    choices: *boolean
    required: false
  - &together
    variable: fleet_together
    question_name: Nodes that go together
    question_description: nvlink, switch, block, a label or feature, or none. For a repair it is nvlink unless set.
    type: text
    required: false
  - &open
    variable: fleet_open
    question_name: Open the nodes once they pass
    question_description: With false they stay closed, for burn-in, until they are resumed. Usually true.
    type: multiplechoice
    choices: *boolean
    required: false
  - &take_over
    variable: fleet_take_over
    question_name: Adopt nodes that somebody else closed
    question_description: Their reason is replaced. Usually false.
    type: multiplechoice
    choices: *boolean
    required: false
  - &reasons
    variable: fleet_take_over_reasons
    question_name: Adopt only nodes whose reason holds
    question_description: Texts such as Kill task failed, one on each line. This is enough to adopt them.
    type: textarea
    required: false

# One job template for each, by its file's name. With `approval`, also a workflow and its plan and apply templates.
# `simultaneous` keeps a job that waits for days from holding up the next. Runs take turns at the cluster's own lock.
playbooks:
  status:
    name: Status
    description: Shows the cluster, every node, and what would stop a workflow.
    approval: false
    simultaneous: true
    survey: [*cluster, *group, *select]
  history:
    name: History
    description: Shows what has happened to each node, the worst first.
    approval: false
    simultaneous: true
    survey:
      - *nodes
      - *group
      - *exclude
      - *cluster
      # Asked only here. Where nodes are opened, an answer would let a repeat offender in.
      - variable: fleet_max_faults
        question_name: Faults that a node may have
        question_description: For this listing only, such as 1 in 30d. Usually 2 in 7d.
        type: text
        required: false
  preflight:
    name: Preflight
    description: Checks the GPUs and hosts of any machines.
    approval: false
    simultaneous: true
    survey:
      - *nodes
      - variable: fleet_expected_gpus
        question_name: GPUs in each node
        question_description: How many it must have.
        type: integer
        min: 0
        max: 1024
        required: false
  add_nodes:
    name: Add nodes
    description: Joins nodes closed, proves them and opens them. By default the group new_nodes.
    approval: true
    simultaneous: true
    survey: [*nodes, *group, *count, *cluster, *reason, *open, *take_over, *reasons]
  remove_nodes:
    name: Remove nodes
    description: Takes nodes out of the cluster once their jobs have ended.
    approval: true
    simultaneous: true
    survey:
      - *nodes
      - *idle
      - *group
      - *count
      - *select
      - *exclude
      - *cluster
      - *reason
      - *budget
      - *drain_timeout
      - *on_timeout
      - *signal
      - *grace
      - *window
      - *backfill
      - *together
  drain_nodes:
    name: Drain nodes
    description: Closes nodes to new jobs.
    approval: true
    simultaneous: true
    survey: [*nodes, *idle, *group, *count, *select, *exclude, *cluster, *reason, *budget, *take_over, *reasons]
  resume_nodes:
    name: Resume nodes
    description: Opens closed nodes, once they pass the preflight and a smoke job.
    approval: true
    simultaneous: true
    survey:
      - *nodes
      - *exclude
      - *cluster
      - *reason
      - *take_over
      - *reasons
      - variable: fleet_clear_faults
        question_name: Clear the nodes' faults
        question_description: Opens named nodes that have failed too often, and counts their faults anew. By default false.
        type: multiplechoice
        choices: *boolean
        required: false
  scale_nodes:
    name: Scale nodes
    description: One pass that sizes a group to its demand.
    approval: true
    # Passes claim their nodes, so one that waits for a boot holds up no other.
    simultaneous: true
    survey:
      - *group
      - *exclude
      - *cluster
      - variable: fleet_min
        question_name: Fewest nodes
        question_description: That it keeps in service. By default none.
        type: integer
        min: 0
        max: 65536
        required: false
      - variable: fleet_max
        question_name: Most nodes
        question_description: HyperPod needs it. Elsewhere it is all of standby_nodes.
        type: integer
        min: 0
        max: 65536
        required: false
      - variable: fleet_spare
        question_name: Spare nodes
        question_description: How many it keeps idle, for the next job. By default none.
        type: integer
        min: 0
        max: 65536
        required: false
      - variable: fleet_idle_for
        question_name: Idle time before a node goes
        question_description: Seconds, or text such as 30m. By default 10m.
        type: text
        required: false
      - *reason
      - *budget
  publish_capabilities:
    name: Publish capabilities
    description: Writes what each worker can do where its scheduler looks. By default for every worker.
    approval: true
    simultaneous: true
    survey: [*nodes, *group, *exclude, *cluster]
  health_sweep:
    name: Health sweep
    description: Checks members, open or closed, and on request drains the failing ones. By default every worker.
    approval: true
    simultaneous: false
    survey:
      - variable: fleet_sweep_drain
        question_name: Drain the failing nodes
        question_description: With false they are only reported.
        type: multiplechoice
        choices: *boolean
        required: true
      - variable: fleet_sweep_max_failing
        question_name: Drain none if more fail than
        question_description: A count or a percentage. Usually 20%.
        type: text
        required: false
      - *nodes
      - *group
      - *exclude
      - *cluster
      - *budget
      - *take_over
      - *reasons
  benchmark_nodes:
    name: Benchmark nodes
    description: Measures idle members' GPUs and links, and on request drains the slow ones. By default every idle worker.
    approval: false
    simultaneous: false
    survey:
      - *nodes
      - *group
      - *exclude
      - *cluster
      - variable: fleet_benchmark_drain
        question_name: Drain the slow nodes
        question_description: With false they are only reported. Usually false.
        type: multiplechoice
        choices: *boolean
        required: false
      - *budget
  repair_nodes:
    name: Repair nodes
    description: Drains, repairs, proves and opens nodes, each as soon as it is empty.
    approval: true
    simultaneous: false
    survey:
      - *nodes
      - *group
      - *select
      - *exclude
      - *cluster
      - variable: fleet_repair
        question_name: Repair
        question_description: A reboot, a power cycle by your hooks, your own tasks, or HyperPod's replacement. Usually reboot.
        type: multiplechoice
        choices: [reboot, power_cycle, tasks, replace]
        required: false
      - variable: fleet_repair_tasks
        question_name: Your own tasks
        question_description: The path of a task file in the project.
        type: text
        required: false
      - variable: fleet_repair_timeout
        question_name: How long a reboot or a replacement may take
        question_description: Seconds, or text such as 90m. Usually 1h.
        type: text
        required: false
      - *reason
      - *budget
      - *drain_timeout
      - *on_timeout
      - *signal
      - *grace
      - *window
      - *backfill
      - *together
      - *open
      - *take_over
      - *reasons
  gpu_autoscaling:
    name: GPU autoscaling
    description: Autoscales a Kubernetes workload on a GPU metric, or undoes that.
    approval: false
    simultaneous: false
    survey:
      - variable: gpu_autoscaling_workload
        question_name: Workload
        question_description: A Deployment's name, or statefulset/NAME.
        type: text
        required: true
      - variable: gpu_autoscaling_namespace
        question_name: Namespace
        question_description: The workload's. Usually default.
        type: text
        required: false
      - variable: gpu_autoscaling_metric
        question_name: Metric
        question_description: utilization, memory, memory_used, or that of your own rule. By default the first.
        type: text
        required: false
      - variable: gpu_autoscaling_target
        question_name: Target
        question_description: The average over the pods to aim for, such as 70 (percent) or 20Gi.
        type: text
        required: false
      - variable: gpu_autoscaling_min_replicas
        question_name: Fewest replicas
        question_description: Usually 1.
        type: integer
        min: 1
        max: 65536
        required: false
      - variable: gpu_autoscaling_max_replicas
        question_name: Most replicas
        question_description: Needed, like the target, except to undo.
        type: integer
        min: 1
        max: 65536
        required: false
      - variable: gpu_autoscaling_state
        question_name: State
        question_description: absent undoes it all. Usually present.
        type: multiplechoice
        choices: [present, absent]
        required: false
  spark_instance_group:
    name: Spark instance group
    description: Creates, starts, stops or deletes Conductor's Spark instance groups. By default those of the inventory.
    approval: false
    simultaneous: false
    survey:
      - variable: spark_instance_group_name
        question_name: Name
        question_description: A new group, or one of those that the inventory lists.
        type: text
        required: false
      - variable: spark_instance_group_state
        question_name: State
        question_description: A present group is deployed, whether it runs or not. Usually present.
        type: multiplechoice
        choices: [present, started, stopped, absent]
        required: false
      - variable: spark_instance_group_profile
        question_name: Kind of training
        question_description: A new group gets single_node.
        type: multiplechoice
        choices: [single_node, distributed, elastic]
        required: false
      - variable: spark_instance_group_deploy_home
        question_name: Deploy directory
        question_description: The group's own directory on each host.
        type: text
        required: false
      - variable: spark_instance_group_shared_fs
        question_name: Shared file system
        question_description: The value of DLI_SHARED_FS.
        type: text
        required: false
      - variable: spark_instance_group_resource_groups
        question_name: Resource groups
        question_description: Such as driver=A,cpu=A,gpu=B.
        type: text
        required: false
      - variable: spark_instance_group_force
        question_name: Go on although applications run
        question_description: Stopping or deleting the group ends them. Usually false.
        type: multiplechoice
        choices: *boolean
        required: false

# Options of awx.awx.job_template, by the kind of template.
kinds:
  direct: {job_type: run, survey_enabled: true, extra_vars: {}}
  # A template of its own. AWX runs a workflow node for real if its template stops asking for the job type.
  plan: {job_type: check, survey_enabled: true, extra_vars: {}}
  apply:
    job_type: run
    survey_enabled: false
    extra_vars:
      # Never blank, which would mean "no plan needed". AWX evaluates Jinja only in a job template's own variables.
      fleet_plan: "{{ gpufleet_plan | default({}) | to_json }}"

# Options of awx.awx.inventory_source.
inventory_source:
  source: scm
  overwrite: true
  overwrite_vars: true
  update_on_launch: true
  source_vars:
    # For a sync AWX sets only the old name of this variable, which ansible-core ignores from 2.19 on.
    ANSIBLE_COLLECTIONS_PATH: "/runner/project/playbooks/collections:/runner/requirements_collections:\
      /usr/share/ansible/collections"
