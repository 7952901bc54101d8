---
- name: Gather facts
  ansible.builtin.import_playbook: playbooks/facts.yml

- name: Install the kubelet on new workers
  hosts: kube_node
  gather_facts: false
  any_errors_fatal: true
  vars:
    control_plane: "{{ groups['kube_control_plane'] }}"
    workers: "{{ groups['kube_node'] }}"
  tasks:
    - name: Join
      ansible.builtin.include_tasks: join.yml
