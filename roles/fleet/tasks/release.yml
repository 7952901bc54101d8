---
- name: Wait for allocations, and delete the providers
  gpufleet.cluster.placement_providers:
    nodes: "{{ _fleet.nodes }}"
    state: absent
    timeout: "{{ _fleet.settings.drain_timeout }}"
    cloud: "{{ _fleet.settings.placement }}"
  delegate_to: localhost
  become: false
  register: _fleet_result
