---
# Takes nodes out of the cluster once their jobs have ended. See docs/workflows.md.
- name: Remove nodes
  ansible.builtin.import_playbook: _run.yml
  vars: {_fleet_workflow: remove}
