---
# Closes nodes to new jobs, and returns without waiting for the running ones.
- name: Drain nodes
  ansible.builtin.import_playbook: _run.yml
  vars: {_fleet_workflow: drain}
