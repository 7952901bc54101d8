---
galaxy_info:
  author: The gpufleet.cluster maintainers
  description: The steps that join and reset Kubernetes nodes with kubeadm.
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
