---
- name: Reset the node
  gpufleet.cluster.kubeadm_node:
    state: reset
    machine_id: "{{ _fleet.facts.machine_id }}"
  become: true
  register: _fleet_result
