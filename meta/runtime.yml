---
requires_ansible: ">=2.16.0"
action_groups:
  conductor:
    - conductor_cluster_info
    - conductor_consumers
    - spark_instance_group
    - spark_instance_group_info
  hyperpod:
    - hyperpod_add_nodes
    - hyperpod_delete_nodes
    - hyperpod_node_info
    - hyperpod_reboot_nodes
    - hyperpod_replace_nodes
  kubernetes:
    - custom_metric_info
    - gpu_workload_info
    - kubernetes_capabilities
    - kubernetes_cluster_info
    - kubernetes_drain
    - kubernetes_hpa
    - kubernetes_join_token
    - kubernetes_node
    - kubernetes_notes
    - kubernetes_trials
    - kubernetes_wait
    - prometheus_adapter
    - prometheus_adapter_rule
  placement:
    - placement_candidate_info
    - placement_providers
