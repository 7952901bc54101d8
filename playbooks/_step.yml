---
# One step of a workflow, on the hosts that have work in it.
- name: "{{ lookup('gpufleet.cluster.step_input', _fleet_step).title }}"
  hosts: "{{ query('gpufleet.cluster.step_hosts', _fleet_step) }}"
  gather_facts: false
  tasks:
    - name: Run the step
      ansible.builtin.import_role:
        name: gpufleet.cluster.fleet
        tasks_from: step
