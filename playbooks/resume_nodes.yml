---
# Opens closed nodes, once they pass the preflight and a smoke job.
- name: Resume nodes
  ansible.builtin.import_playbook: _run.yml
  vars: {_fleet_workflow: resume}
