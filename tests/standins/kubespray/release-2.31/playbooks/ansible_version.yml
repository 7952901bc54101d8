---
- name: Check Ansible version
  hosts: all
  gather_facts: false
  tasks:
    - name: Check the version
      ansible.builtin.assert:
        that: ansible_version.string is version(minimal_ansible_version | default('2.14'), '>=')
        fail_msg: Ansible must be at least {{ minimal_ansible_version | default('2.14') }}
      run_once: true  # noqa: run-once[task]
