---
# Hosts with different turns get different includes, which Ansible runs one after the other.
- name: Prepare to {{ _fleet.title[0] | lower ~ _fleet.title[1:] }}
  ansible.builtin.include_tasks: "{{ _fleet_part.file }}"
  loop: "{{ _fleet.cohort[inventory_hostname] }}"
  loop_control: {loop_var: _fleet_part, label: "{{ _fleet_part.file }}"}

- name: Go on
  ansible.builtin.import_tasks: next.yml
  vars: {_fleet_is_new_pass: false}
