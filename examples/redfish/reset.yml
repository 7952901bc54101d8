---
- name: Ask the BMC for {{ redfish_reset }}
  ansible.builtin.uri:
    url: "{{ redfish_url | urlsplit('scheme') }}://{{ redfish_url | urlsplit('netloc') }}{{ redfish_target }}"
    method: POST
    body: {ResetType: "{{ redfish_reset }}"}
    body_format: json
    status_code: [200, 202, 204]
    url_username: "{{ redfish_username | default(omit) }}"
    url_password: "{{ redfish_password | default(omit) }}"
    force_basic_auth: "{{ redfish_username is defined }}"
    ca_path: "{{ redfish_ca_path | default(omit) }}"
  vars:
    redfish_target: "/{{ redfish_system.json.Actions['#ComputerSystem.Reset'].target.lstrip('/') }}"
  delegate_to: localhost
  become: false
  changed_when: true
