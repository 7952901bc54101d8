---
- name: Install the kubelet on new workers
  hosts: kube-node
  any_errors_fatal: true
  vars:
    control_plane: "{{ groups['kube-master'] }}"
    workers: []
  tasks:
    - name: Join
      ansible.builtin.include_tasks: join.yml
