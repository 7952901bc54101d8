---
- name: Confirm
  hosts: "{{ node | default('no_host') }}"
  gather_facts: false
  tasks:
    - name: Fail unless somebody types yes
      ansible.builtin.assert:
        that: skip_confirmation | default(false) | bool

- name: Gather facts
  ansible.builtin.import_playbook: playbooks/facts.yml
  when: reset_nodes | default(true) | bool

- name: Remove the nodes
  hosts: "{{ node | default('no_host') }}"
  gather_facts: false
  vars:
    kubectl: "{{ bin_dir }}/kubectl --kubeconfig=/etc/kubernetes/admin.conf"
  tasks:
    - name: Drain
      ansible.builtin.command: "{{ kubectl }} drain --force --ignore-daemonsets {{ inventory_hostname }}"
      delegate_to: "{{ groups['kube_control_plane'] | first }}"
      register: drained
      changed_when: true
      failed_when: drained.rc != 0 and not allow_ungraceful_removal | default(false)

    - name: Reset
      ansible.builtin.command: "{{ bin_dir }}/kubeadm reset --force"
      changed_when: true
      when: reset_nodes | default(true) | bool

    - name: Delete node
      ansible.builtin.command: "{{ kubectl }} delete node {{ inventory_hostname }}"
      delegate_to: "{{ groups['kube_control_plane'] | first }}"
      changed_when: true
