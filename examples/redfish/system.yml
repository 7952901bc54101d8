---
# Finds the machine at its BMC, for the two hooks beside this file. docs/scaling.md#power has the variables.
- name: Read the system from its BMC
  ansible.builtin.uri:
    url: "{{ redfish_url }}"
    url_username: "{{ redfish_username | default(omit) }}"
    url_password: "{{ redfish_password | default(omit) }}"
    force_basic_auth: "{{ redfish_username is defined }}"
    ca_path: "{{ redfish_ca_path | default(omit) }}"
    follow_redirects: none
  delegate_to: localhost
  become: false
  register: redfish_system
  # A BMC locks the account after a few wrong logins.
  until: redfish_system.json.PowerState | default('') in redfish_states or redfish_system.status | default(0) == 401
  retries: "{{ (redfish_seconds | int) // 2 }}"
  delay: 2
