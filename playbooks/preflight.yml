---
# Checks the GPUs and hosts of any machines, with no cluster. See docs/preflight.md.
- name: Check machines
  ansible.builtin.import_playbook: _run.yml
  vars: {_fleet_workflow: preflight}
