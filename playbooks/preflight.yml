---
# Checks the GPUs and hosts of any machines, with no cluster. See docs/preflight.md.
- name: Select the nodes
  hosts: all,localhost
  serial: 1  # The first host that --limit leaves does this, and then ends the play.
  gather_facts: false
  vars: {_fleet_step: begin, _fleet_workflow: preflight}
  tasks:
    - name: Begin
      ansible.builtin.import_role: {name: gpufleet.cluster.fleet, rolespec_validate: false}

- name: List the accelerators
  ansible.builtin.import_playbook: _step.yml
  vars: {_fleet_step: discover}

- name: Check GPUs and hosts
  ansible.builtin.import_playbook: _step.yml
  vars: {_fleet_step: preflight}

- name: Report
  ansible.builtin.import_playbook: _report.yml
