---
# Ansible has no `while`, so this file includes itself. plugins/plugin_utils/_engine/lead.py explains the rest.
- name: Begin a pass
  ansible.builtin.import_tasks: next.yml
  vars: {_fleet_is_new_pass: true}

- name: Go on with the nodes that have work left
  ansible.builtin.include_tasks: passes.yml
  loop: "{{ range(_fleet.more_passes[inventory_hostname] | default(0)) | list }}"
  loop_control: {loop_var: "_fleet_pass_{{ _fleet.passes | default(0) }}"}
