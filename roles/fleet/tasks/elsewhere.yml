---
- name: "{{ _fleet.title }}"
  gpufleet.cluster.fleet_step: {host: "{{ item }}"}
  loop: "{{ _fleet_part.hosts }}"
  delegate_to: "{{ item }}"
  become: "{{ _fleet.become }}"
  failed_when: false  # The run judges the replies.
  ignore_errors: true  # noqa: ignore-errors
  ignore_unreachable: true
