---
- name: Run the site's tasks
  vars:
    _fleet_ticket: "{{ lookup('gpufleet.cluster.fleet_run', 'ticket') }}"
    fleet_hook_nodes: "{{ _fleet_ticket.nodes }}"
    fleet_hook_jobs: "{{ _fleet_ticket.jobs }}"
    fleet_hook_users: "{{ _fleet_ticket.users }}"
    fleet_hook_system_uuid: "{{ _fleet_ticket.system_uuid | default('') }}"
    _fleet_ends_play: >-
      {{ _fleet.owns_play
         and (ansible_failed_task.run_once | default(false) or ansible_failed_task.any_errors_fatal | default(false)) }}
  block:
    # To resolve an import_tasks in that file, Ansible 2.16 works its path out again with no host. An item is known then.
    - name: "{{ _fleet.title }}"
      ansible.builtin.include_tasks:
        file: "{{ _fleet_hook_file }}"
        apply:
          ignore_unreachable: false  # A hook that was cut short has not succeeded.
      loop: ["{{ _fleet_ticket.file | default('') if 'on' not in _fleet_ticket else 'hook_elsewhere.yml' }}"]
      loop_control: {loop_var: _fleet_hook_file, label: "{{ _fleet_hook_file | basename }}"}
      when: "'file' in _fleet_ticket"

    - name: Run their handlers, such as a reboot, while the guard's answer holds
      ansible.builtin.meta: flush_handlers
      when: _fleet.owns_handlers

    - name: Note that they have run
      gpufleet.cluster.fleet_step:
        result: "{{ _fleet_done if 'file' in _fleet_ticket else {'failed': true, 'msg': 'it did not pass the guard'} }}"
      vars:
        _fleet_done: "{{ {'node': {'was_off': true}} if fleet_hook_was_off | default(false) | bool else {} }}"
  rescue:
    - name: Note the failure
      gpufleet.cluster.fleet_step:
        result: "{{ (_fleet_hidden if _fleet_no_log else ansible_failed_result | default({})) | combine(_fleet_failure) }}"
      vars:
        # A failure's message goes into the report and the node's marker.
        _fleet_no_log: "{{ ansible_failed_task.no_log | default(false) }}"
        _fleet_hidden: {msg: its task has no_log}
        _fleet_failure: {failed: true, ends_play: "{{ _fleet_ends_play | bool }}"}

    - name: Let the next play have the hosts that Ansible has dropped with it
      ansible.builtin.meta: clear_host_errors
      when: _fleet_ends_play | bool

    - name: Leave no handler for a time when the node may be open
      ansible.builtin.meta: flush_handlers
      when: _fleet.owns_handlers
