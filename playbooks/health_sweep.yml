---
# Checks live members and, on request, drains those that fail. See docs/repair.md.
- name: Check the members
  ansible.builtin.import_playbook: _run.yml
  vars: {_fleet_workflow: sweep}
