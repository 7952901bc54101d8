---
# The hook power_on, with Redfish. It leaves a machine alone that is on.
- name: Wait until the machine is on or off
  ansible.builtin.import_tasks: system.yml
  vars: {redfish_states: ["On", "Off"], redfish_seconds: 60}

# Say so only if your power_off checks which system it has, as it may then get a machine that has never answered.
- name: Note whether it was off
  ansible.builtin.set_fact:
    fleet_hook_was_off: "{{ redfish_system.json.PowerState == 'Off' }}"

- name: Power it on
  ansible.builtin.import_tasks: reset.yml
  vars: {redfish_reset: "On"}
  when: redfish_system.json.PowerState == 'Off'

- name: Wait until it is on
  ansible.builtin.import_tasks: system.yml
  vars: {redfish_states: ["On"], redfish_seconds: 60}
