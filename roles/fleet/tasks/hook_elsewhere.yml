---
- name: Run them on the controller, which the play lacks
  ansible.builtin.include_tasks:
    file: "{{ _fleet_ticket.file }}"
    apply:
      delegate_to: "{{ _fleet_ticket['on'] }}"
