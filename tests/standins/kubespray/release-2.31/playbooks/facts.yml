---
- name: Gather facts, or stop at the first host that is down
  hosts: kube_control_plane:kube_node:etcd
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - name: Gather minimal facts
      ansible.builtin.setup:
        gather_subset: ["!all", "!min", platform]
