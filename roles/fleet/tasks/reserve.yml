---
- name: Reserve the inventories
  gpufleet.cluster.placement_providers:
    nodes: "{{ _fleet.nodes }}"
    state: reserved
    cloud: "{{ _fleet.settings.placement }}"
  delegate_to: localhost
  become: false
  register: _fleet_result
