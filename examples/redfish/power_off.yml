---
# The hook power_off, with Redfish. It returns once the machine is off.
- name: Find the machine
  ansible.builtin.import_tasks: system.yml
  vars: {redfish_states: ["On", "Off", PoweringOff], redfish_seconds: 60}

# The guard checks only the machine that SSH leads to. A stale redfish_url would lead to another, with its jobs.
- name: Check that the BMC is this machine's
  ansible.builtin.assert:
    that: >-
      (redfish_theirs | lower == redfish_ours | lower) if redfish_ours
      else (redfish_named == inventory_hostname_short | lower)
    fail_msg: >-
      redfish_url leads to {{ redfish_named or 'a system' }} with the UUID {{ redfish_theirs }}, and
      {{ inventory_hostname }} has {{ redfish_ours or 'no known UUID' }}.
      Correct redfish_url, or give its UUID in redfish_uuid.
    quiet: true
  vars:
    redfish_ours: "{{ redfish_uuid | default(fleet_hook_system_uuid) }}"
    redfish_theirs: "{{ redfish_system.json.UUID | default('none', true) }}"
    redfish_named: "{{ (redfish_system.json.HostName | default('', true)).partition('.')[0] | lower }}"

# A condition on the block would be asked again for each task, by whatever the BMC has last said.
- name: Power it off
  block:
    - name: Shut it down
      ansible.builtin.include_tasks: reset.yml
      vars: {redfish_reset: GracefulShutdown}
      when: redfish_system.json.PowerState == 'On'

    - name: Wait until it is off
      ansible.builtin.include_tasks: system.yml
      vars: {redfish_states: ["Off"], redfish_seconds: "{{ redfish_shutdown_seconds | default(180) }}"}
  rescue:
    - name: Find it again
      ansible.builtin.include_tasks: system.yml
      vars: {redfish_states: ["On", "Off", PoweringOff], redfish_seconds: 60}

    - name: Cut its power
      ansible.builtin.include_tasks: reset.yml
      vars: {redfish_reset: ForceOff}
      when: redfish_system.json.PowerState != 'Off'

    - name: Wait until it is off
      ansible.builtin.include_tasks: system.yml
      vars: {redfish_states: ["Off"], redfish_seconds: 60}
