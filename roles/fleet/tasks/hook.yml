---
- name: Run the site's tasks
  vars:
    _fleet_ticket: "{{ lookup('gpufleet.cluster.fleet_run', 'ticket') }}"
    fleet_hook_nodes: "{{ _fleet_ticket.nodes }}"
    fleet_hook_jobs: "{{ _fleet_ticket.jobs }}"
    fleet_hook_users: "{{ _fleet_ticket.users }}"
  block:
    - name: "{{ _fleet.title }}"
      ansible.builtin.include_tasks:
        file: "{{ _fleet_ticket.file if 'on' not in _fleet_ticket else 'hook_elsewhere.yml' }}"
        apply:
          ignore_unreachable: false  # A hook that was cut short has not succeeded.
      when: "'file' in _fleet_ticket"

    - name: Note that they have run
      gpufleet.cluster.fleet_step:
        result: "{{ {} if 'file' in _fleet_ticket else {'failed': true, 'msg': 'it did not pass the guard'} }}"
  rescue:
    - name: Note the failure
      gpufleet.cluster.fleet_step:
        result: "{{ (hidden if secret else ansible_failed_result | default({})) | combine({'failed': true}) }}"
      vars:
        # A failure's message goes into the report and the node's marker.
        secret: "{{ ansible_failed_task.no_log | default(false) }}"
        hidden: {msg: its task has no_log}
