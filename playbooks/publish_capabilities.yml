---
# Writes what each worker can do where its scheduler looks. See docs/capabilities.md.
- name: Publish capabilities
  ansible.builtin.import_playbook: _run.yml
  vars: {_fleet_workflow: publish}
