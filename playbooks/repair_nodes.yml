---
# Rolls through nodes within the budget: drain, repair, prove and open. See docs/repair.md.
- name: Repair nodes
  ansible.builtin.import_playbook: _run.yml
  vars: {_fleet_workflow: repair}
