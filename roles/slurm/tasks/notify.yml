---
- name: Write to the terminals on the controller and login nodes
  ansible.builtin.command:
    cmd: wall
    stdin: "{{ _fleet.notice }}"
  delegate_to: "{{ item }}"
  loop: "{{ _fleet.audience }}"
  become: true
  changed_when: true
  register: _fleet_result
