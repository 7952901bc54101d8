---
# Shows how the cluster is set up, every node, and what would stop a workflow. Changes nothing.
- name: Show the cluster
  ansible.builtin.import_playbook: _run.yml
  vars: {_fleet_workflow: status}
