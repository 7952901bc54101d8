---
- name: Report
  hosts: "{{ query('gpufleet.cluster.step_hosts', 'report') }}"
  gather_facts: false
  tasks:
    - name: Sum up the run
      gpufleet.cluster.fleet_report:
