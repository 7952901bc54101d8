---
- name: Add the nodes to the inventory of this run
  ansible.builtin.add_host:
    name: "{{ item.name }}"
    groups: "{{ item.groups + ([_fleet.settings.cluster_group | default('')] | select | list) }}"
    ansible_host: "{{ item.address }}"
    hyperpod_instance_id: "{{ item.instance_id }}"
    hyperpod_ssm_target: "{{ item.ssm_target }}"
  loop: "{{ _fleet_result.hosts }}"
  loop_control:
    label: "{{ item.name }}"
  changed_when: false
