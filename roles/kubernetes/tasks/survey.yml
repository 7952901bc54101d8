---
- name: Read Kubernetes
  ansible.builtin.import_tasks: read.yml

- name: Read kubespray's inventory
  ansible.builtin.include_role:
    name: gpufleet.cluster.kubespray
    tasks_from: extend_survey
    rolespec_validate: false
  when: not _fleet_result.cluster.kubeadm
