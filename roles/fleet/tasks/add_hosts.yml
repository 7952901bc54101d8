---
- name: "{{ _fleet.title }}"
  ansible.builtin.add_host:
    name: "{{ item.name }}"
    groups: "{{ item.groups }}"
    ansible_host: "{{ item.address }}"
    hyperpod_instance_id: "{{ item.instance_id | default(omit) }}"
    hyperpod_ssm_target: "{{ item.ssm_target | default(omit) }}"
  loop: "{{ _fleet_part.hosts }}"
  loop_control: {label: "{{ item.name }}"}
  changed_when: false
