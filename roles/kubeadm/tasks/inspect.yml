---
- name: Check kubeadm and the kubelet
  gpufleet.cluster.kubeadm_node:
    state: joined
    name: "{{ _fleet.node }}"
    cluster: "{{ _fleet.cluster }}"
    member: "{{ _fleet.member }}"
    registration: "{{ _fleet.settings.kubeadm_registration }}"
  become: true
  check_mode: true
  diff: false
  changed_when: false
  register: _fleet_result
