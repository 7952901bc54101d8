---
- name: Try the update without making it
  ansible.builtin.import_tasks: update_peers.yml
  check_mode: true
