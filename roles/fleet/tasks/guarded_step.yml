---
- name: Take the machines' half of the guard
  ansible.builtin.import_tasks: ask.yml

- name: Take the cluster's half
  ansible.builtin.import_tasks: guard.yml
  vars: {_fleet_part: {turn: 0}}

- name: Take the step
  ansible.builtin.import_tasks: step.yml
