---
# Measures idle members' GPUs and links and, on request, drains the slow ones. See docs/speed.md.
- name: Measure the members
  ansible.builtin.import_playbook: _run.yml
  vars: {_fleet_workflow: benchmark}
