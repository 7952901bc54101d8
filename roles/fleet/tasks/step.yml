---
- name: Do the hosts' step
  ansible.builtin.import_tasks: work.yml

- name: Go on
  ansible.builtin.import_tasks: next.yml
  vars: {_fleet_is_new_pass: false}
