---
# Takes machines with an OS and a GPU driver to running jobs. See docs/workflows.md.
- name: Add nodes
  ansible.builtin.import_playbook: _run.yml
  vars: {_fleet_workflow: add}
