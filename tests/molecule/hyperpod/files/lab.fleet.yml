---
plugin: gpufleet.cluster.fleet
sources:
  - {type: hyperpod, cluster_name: ml-cluster, vars: {ansible_python_interpreter: /usr/bin/python3}}
  - {type: slurm, ssh: ops@ctl}
