---
- name: Stop and disable slurmd
  gpufleet.cluster.slurmd:
    state: stopped
  become: true
  register: _fleet_result
