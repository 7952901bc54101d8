---
- name: Ask the machines
  ansible.builtin.import_tasks: work.yml
  vars: {_fleet_title: Check the machines}
