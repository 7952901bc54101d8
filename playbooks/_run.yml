---
# Runs the workflow in _fleet_workflow. Its file in plugins/plugin_utils/_workflows has its steps.
- name: Select the nodes
  hosts: "{{ query('gpufleet.cluster.fleet_run', 'first') | first }}"
  serial: 1  # The first host that --limit leaves does this, and then ends the play.
  gather_facts: false
  strategy: linear
  any_errors_fatal: false
  vars: {_fleet_play: true}  # For the callback `brief`.
  tasks:
    - name: Read the fleet_* variables
      gpufleet.cluster.fleet_run: {do: begin, workflow: "{{ _fleet_workflow }}"}

    - name: Leave the other hosts out
      ansible.builtin.meta: end_play

# A play's hosts are fixed when it begins. Each of these goes as far as it can with those that have work by then.
- &steps
  name: Take the steps
  hosts: "{{ query('gpufleet.cluster.fleet_run', 'next') | first }}"
  gather_facts: false
  strategy: linear
  any_errors_fatal: false
  vars: {_fleet_play: true}
  tasks:
    - name: Take the steps
      ansible.builtin.import_role: {name: gpufleet.cluster.fleet, tasks_from: passes}
- *steps
- *steps
- *steps
- *steps
- *steps

- name: Report
  hosts: "{{ query('gpufleet.cluster.fleet_run', 'last') | first }}"
  gather_facts: false
  strategy: linear
  any_errors_fatal: false
  vars: {_fleet_play: true}
  tasks:
    - name: End the run
      block:
        - name: Sum up the run
          gpufleet.cluster.fleet_run: {do: report}
      always:
        - name: Publish its outcome
          ansible.builtin.set_stats:
            data: "{{ lookup('gpufleet.cluster.fleet_run', 'artifacts') }}"
            aggregate: false
