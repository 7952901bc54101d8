---
argument_specs:
  main:
    short_description: Variables of a SageMaker HyperPod cluster
    options:
      fleet_controller:
        description: The Slurm controller. On EKS, the inventory host that calls the Kubernetes API.
        type: str
        default: localhost
      fleet_hyperpod_cluster:
        description: The cluster's name or ARN.
        type: str
      fleet_hyperpod_region:
        description: Its region. By default the ARN's, `AWS_REGION` or the profile's.
        type: str
      fleet_hyperpod_profile:
        description: An AWS profile on the control node. By default, wherever boto3 finds credentials.
        type: str
      fleet_hyperpod_role_arn:
        description: A role to assume with those credentials.
        type: str
      fleet_hyperpod_timeout:
        description: How long to wait for HyperPod to make or delete instances.
        type: raw
        default: 1h
      fleet_hyperpod_protected_groups:
        description: >-
          Instance groups that hold no workers, beside those that HyperPod marks so. If it marks none, the default is
          each group with `controller`, `login` or `head` in its name.
        type: list
        elements: str
      fleet_hyperpod_read_only_fields:
        description: >-
          Fields of `DescribeCluster` that are newer than botocore and that `UpdateCluster` does not take. An add that
          meets any other such field stops, and names it.
        type: list
        elements: str
        default: []
