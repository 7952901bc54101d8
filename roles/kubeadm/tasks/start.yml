---
- name: Join with our taint
  gpufleet.cluster.kubeadm_node:
    state: joined
    name: "{{ _fleet.node }}"
    cluster: "{{ _fleet.cluster }}"
    member: "{{ _fleet.member }}"
    token: "{{ hostvars[_fleet.anchor]._fleet_join_token.token }}"
    registration: "{{ _fleet.settings.kubeadm_registration }}"
  become: true
  register: _fleet_result
