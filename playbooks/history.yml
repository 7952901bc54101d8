---
# Shows what has happened to each node, the worst first. Changes nothing, and reaches no node.
- name: Show the history
  ansible.builtin.import_playbook: _run.yml
  vars: {_fleet_workflow: history}
