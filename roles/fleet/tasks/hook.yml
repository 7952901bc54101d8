---
- name: Run the site's tasks
  ansible.builtin.include_tasks:
    file: "{{ _fleet.settings.hooks[_fleet_step] }}"
    apply:
      ignore_unreachable: false  # A hook that was cut short has not succeeded.
  vars:
    fleet_hook_nodes: "{{ _fleet.nodes }}"
    fleet_hook_jobs: "{{ _fleet.jobs | default([]) }}"
    fleet_hook_users: "{{ _fleet.users | default([]) }}"
