---
# Without `node`, this takes every worker.
- name: Confirm
  hosts: "{{ node | default('etcd:k8s-cluster') }}"
  gather_facts: false
  vars_prompt:
    - name: delete_nodes_confirmation
      prompt: Type 'yes' to delete nodes
      default: "no"
      private: false
  tasks:
    - name: Check the confirmation
      ansible.builtin.assert:
        that: delete_nodes_confirmation == "yes"

- name: Drain by force, whatever comes of it
  hosts: kube-master
  gather_facts: false
  tasks:
    - name: Drain
      ansible.builtin.command: >-
        {{ bin_dir }}/kubectl --kubeconfig=/etc/kubernetes/admin.conf drain --force --ignore-daemonsets {{ item }}
      loop: "{{ node.split(',') }}"
      changed_when: true
      failed_when: false

- name: Reset, with facts that only the cache can supply
  hosts: "{{ node | default('kube-node') }}"
  gather_facts: false
  tasks:
    - name: Reset
      ansible.builtin.command: "{{ bin_dir }}/kubeadm reset --force"
      changed_when: true
      when:
        - reset_nodes | default(true)  # The text "false" counts as true.
        - ansible_os_family != "CoreOS"

    - name: Delete only the first node
      ansible.builtin.command: "{{ bin_dir }}/kubectl --kubeconfig=/etc/kubernetes/admin.conf delete node {{ inventory_hostname }}"
      delegate_to: "{{ groups['kube-master'] | first }}"
      run_once: true  # noqa: run-once[task]
      changed_when: true
      failed_when: false
