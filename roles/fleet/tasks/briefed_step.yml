---
- name: Brief the hosts
  ansible.builtin.import_tasks: brief.yml

- name: Take the step
  ansible.builtin.import_tasks: step.yml
