---
# One pass that sizes a group to its demand. See docs/scaling.md.
- name: Scale nodes
  ansible.builtin.import_playbook: _run.yml
  vars: {_fleet_workflow: scale}
