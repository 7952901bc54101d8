---
- name: Find the node's address
  gpufleet.cluster.kubespray_node_info:
    address: "{{ _fleet.settings.kubespray_ip or _fleet.facts.ip | default(ansible_host) }}"
    member: "{{ _fleet.facts.member | default(false) }}"
  become: true
  register: _fleet_result
