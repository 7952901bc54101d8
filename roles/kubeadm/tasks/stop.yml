---
- name: Reset the node
  gpufleet.cluster.kubeadm_node:
    state: reset
    name: "{{ _fleet.node }}"
    cluster: "{{ _fleet.cluster }}"
  become: true
  register: _fleet_result
