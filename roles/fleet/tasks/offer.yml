---
- name: Make the providers match
  gpufleet.cluster.placement_providers:
    nodes: "{{ _fleet.providers }}"
    cloud: "{{ _fleet.settings.placement }}"
  delegate_to: localhost
  become: false
  register: _fleet_result
