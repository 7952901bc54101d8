---
- name: Publish the run's artifacts
  ansible.builtin.set_stats:
    data: "{{ lookup('gpufleet.cluster.fleet_run', 'artifacts') }}"
    aggregate: false
