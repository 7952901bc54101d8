---
argument_specs:
  main:
    short_description: Variables of GPU autoscaling
    description: The playbook `gpu_autoscaling` reads these, and reaches the cluster as the workflows do.
    options:
      gpu_autoscaling_workload:
        description: A Deployment's name, or `statefulset/NAME`. Required.
        type: str
      gpu_autoscaling_namespace:
        description: Its namespace.
        type: str
        default: default
      gpu_autoscaling_metric:
        description: >-
          `utilization` (the default), `memory` or `memory_used`. With a rule of your own, its metric, where the rule
          does not tell.
        type: str
      gpu_autoscaling_target:
        description: The average over the pods to aim for, such as `70` (percent) or `20Gi`. Required, except to remove.
        type: str
      gpu_autoscaling_min_replicas:
        description: The fewest replicas.
        type: int
        default: 1
      gpu_autoscaling_max_replicas:
        description: The most replicas. Required, except to remove.
        type: int
      gpu_autoscaling_state:
        description: >-
          `absent` removes the HPA, its schedules and its rule, and leaves the replicas as they are. It needs only the
          workload, its namespace and any `gpu_autoscaling_name`. A rule stays if another HPA uses it, if it was there
          before, or if you have edited it.
        type: str
        choices: [present, absent]
        default: present
      gpu_autoscaling_behavior:
        description: The HPA's `spec.behavior`, as Kubernetes spells it.
        type: dict
      gpu_autoscaling_schedules:
        description: >-
          CronHPA rules for CCE, each with `name`, `schedule`, `replicas` and optionally `disable`. A run leaves the
          bounds where any CronHPA has put them, except one that you have changed and a maximum that no schedule asks
          for.
        type: list
        elements: dict
      gpu_autoscaling_aggregation:
        description: How a pod's GPUs make one value. By default `avg`. Only `memory_used` takes `sum`, its default.
        type: str
        choices: [avg, max, sum]
      gpu_autoscaling_window:
        description: The time over which a GPU's readings are averaged. It must hold two scrapes.
        type: str
        default: 2m
      gpu_autoscaling_rule:
        description: >-
          An adapter rule of your own, as a dictionary or as YAML text of up to 20,000 characters. It may stand under
          `rules:`. A regular expression that needs over a second of CPU time is refused.
        type: raw
      gpu_autoscaling_source:
        description: >-
          The exporter. By default the one that has the metric. Set it where the API server can reach neither the
          exporter nor Prometheus.
        type: str
        choices: [dcgm, cce]
      gpu_autoscaling_pod_label:
        description: >-
          The label that names the workload's pods in Prometheus. By default it is looked up there, or else it is
          `exported_pod`, and on CCE `pod`.
        type: str
      gpu_autoscaling_namespace_label:
        description: The label that names their namespace. Needed only beside an unusual pod label.
        type: str
      gpu_autoscaling_name:
        description: The name of the HPA and its CronHPA. By default the workload's.
        type: str
      gpu_autoscaling_take_over:
        description: >-
          Adopt somebody else's HPA of that name, and override their rule for the same metric. `absent` gives the HPA
          its old spec back.
        type: bool
        default: false
      gpu_autoscaling_adapter:
        description: The adapter's Deployment, as `namespace/name`. By default the one behind the custom metrics API.
        type: str
      gpu_autoscaling_configmap:
        description: Its ConfigMap. By default the one that it mounts, and on CCE `user-adapter-config`.
        type: str
      gpu_autoscaling_timeout:
        description: How long each wait may take, for the adapter's restart, the first value and the HPA.
        type: str
        default: 5m
