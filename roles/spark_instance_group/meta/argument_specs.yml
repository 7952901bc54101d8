---
argument_specs:
  main:
    short_description: Variables of Spark instance groups
    description: >-
      The playbook `spark_instance_group` uses this role. Any value may be text, and an empty one means unset. Every run
      publishes `gpufleet_spark_instance_group` with `set_stats`. It has `format` (1), `succeeded`, `changed`,
      `check_mode`, `error`, `notes`, and under `groups` each one's `outcome`, `state`, `id`, `actions`, `drift`,
      `outputs` and `error`.
    options:
      spark_instance_group_groups:
        description: >-
          A list of groups. Each has a `name`, and any of the variables from `state` on, less their prefix. Those
          variables are the defaults of every group.
        type: raw
      spark_instance_group_name:
        description: >-
          One group. If the list has it, the run is narrowed to it, and `spark_instance_group_state` replaces its own.
        type: str
      spark_instance_group_controller:
        description: The management host in the inventory where egosh runs. By default, `fleet_controller`.
        type: str
      spark_instance_group_url:
        description: ascd's address, or several. By default, `CONDUCTOR_URL`, or else the one that egosh gives.
        type: raw
      spark_instance_group_username:
        description: A cluster administrator. By default, `conductor_username` or `CONDUCTOR_USERNAME`.
        type: str
      spark_instance_group_password:
        description: Their password. By default, `conductor_password` or `CONDUCTOR_PASSWORD`.
        type: str
        no_log: true
      spark_instance_group_ca_path:
        description: >-
          A PEM file on the control node with the cluster's CA certificate. By default, `CONDUCTOR_CA_PATH`.
        type: str
      spark_instance_group_validate_certs:
        description: With `false`, anybody between you and the server can read the password.
        type: bool
        default: true
      spark_instance_group_ego_top:
        description: Where Conductor is installed. By default, `fleet_conductor_top`.
        type: str
      spark_instance_group_cluster_admin:
        description: The cluster administrator's account on the hosts.
        type: str
        default: egoadmin
      spark_instance_group_state:
        description: >-
          `present` is created and deployed, whether it runs or not.
        type: str
        choices: [present, started, stopped, absent]
        default: present
      spark_instance_group_profile:
        description: The kind of training. A new group with no template gets `single_node`.
        type: str
        choices: [single_node, distributed, elastic]
      spark_instance_group_template:
        description: >-
          An exported group's JSON as the base, or its path on the control node, of up to 1 MiB and 20 levels. The
          profile and options go on top. Under another name it needs its own `deploy_home`. Consumers that it gives as
          paths must exist.
        type: raw
      spark_instance_group_deploy_home:
        description: >-
          The group's own directory on each host. A new group needs it. The execution user must be able to read, write
          and enter it and its parent. That is not checked on hosts that are unavailable, or outside the inventory or
          `--limit`.
        type: str
      spark_instance_group_shared_fs:
        description: >-
          `DLI_SHARED_FS`. Its `conf` folder becomes `SPARK_EGO_CONF_DIR_EXTRA`. A new group needs it.
        type: str
      spark_instance_group_resource_groups:
        description: >-
          A dictionary with `driver`, `cpu` and `gpu`, or text such as `driver=A,cpu=A,gpu=B`. A new group needs all
          three. `gpu` must differ from `driver`, and `cpu` must hold every host of `gpu`.
        type: raw
      spark_instance_group_execution_user:
        description: >-
          Who the group runs as. A new group gets `egoadmin`. Any other user needs the umask 002, and `egoadmin` in
          their group.
        type: str
      spark_instance_group_spark_version:
        description: A new group gets `2.3.3`. The profile's values apply to any version.
        type: str
      spark_instance_group_python_version:
        description: Without it a group uses Python 3.6.
        type: str
        choices: ["2.7", "3.6", python2, python3]
      spark_instance_group_java_home:
        description: >-
          `JAVA_HOME`, which Caffe needs.
        type: str
      spark_instance_group_slots_required_timeout:
        description: Seconds that a job waits for its slots. The profile `distributed` sets 3600.
        type: int
      spark_instance_group_env:
        description: More environment variables, as a dictionary.
        type: raw
      spark_instance_group_spark_parameters:
        description: Any Spark parameters, as a dictionary. They take precedence over everything else.
        type: raw
      spark_instance_group_parameters:
        description: Any entries for the request's `parameters`, such as `impersonate`.
        type: raw
      spark_instance_group_consumer_path:
        description: The consumer that the group's own are under. A new group gets `/`.
        type: str
      spark_instance_group_consumers:
        description: >-
          The consumers that get rebalancing off and the long grace period, on every run. By default, the master's and
          the executors'. With `[]`, none. `absent` deletes no consumer.
        type: raw
      spark_instance_group_force:
        description: Stop, restart or delete a group although applications run in it.
        type: bool
        default: false
      spark_instance_group_timeout:
        description: How long to wait for each change, in seconds or as text such as `30m`.
        type: raw
        default: 20m
