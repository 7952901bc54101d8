---
- name: Brief the hosts
  ansible.builtin.import_tasks: brief.yml

- name: Take the cluster's half of the guard
  ansible.builtin.import_tasks: guard.yml
  vars: {_fleet_part: {turn: 0}}

- name: Take the step
  ansible.builtin.import_tasks: step.yml
