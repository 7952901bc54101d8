---
- name: "{{ _fleet.title }}"
  gpufleet.cluster.fleet_step: {host: "{{ item }}"}
  loop: "{{ _fleet.cohort[inventory_hostname] | map(attribute='hosts') | flatten }}"
  delegate_to: "{{ item }}"
  become: "{{ _fleet.become }}"
  failed_when: false  # The run judges the replies.
  ignore_errors: true  # noqa: ignore-errors
  ignore_unreachable: true

- name: Go on
  ansible.builtin.import_tasks: next.yml
  vars: {_fleet_is_new_pass: false}
