---
- name: Run them on the controller, which the play lacks
  ansible.builtin.include_tasks:
    file: "{{ _fleet_site_file }}"
    apply:
      delegate_to: "{{ _fleet_ticket['on'] }}"
  loop: ["{{ _fleet_ticket.file }}"]  # As in hook.yml.
  loop_control: {loop_var: _fleet_site_file, label: "{{ _fleet_site_file | basename }}"}
