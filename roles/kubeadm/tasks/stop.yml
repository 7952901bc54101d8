---
- name: Reset the node
  gpufleet.cluster.kubeadm_node:
    state: reset
    name: "{{ _fleet.node }}"
  become: true
  register: _fleet_result
