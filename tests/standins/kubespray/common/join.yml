---
- name: Look at every host's facts, which --limit does not gather
  ansible.builtin.debug:
    msg: "{{ (control_plane + workers) | map('extract', hostvars, 'ansible_hostname') | list }}"

- name: Create a token
  ansible.builtin.command: "{{ bin_dir }}/kubeadm token create --ttl=5m --print-join-command"
  delegate_to: "{{ control_plane | first }}"
  run_once: true  # noqa: run-once[task]
  changed_when: true
  register: join

- name: Join to cluster if needed
  ansible.builtin.command:
    cmd: "{{ bin_dir }}/{{ join.stdout }} --node-name={{ inventory_hostname }} --ignore-preflight-errors=SystemVerification"
    creates: "{{ kube_config_dir | default('/etc/kubernetes') }}/kubelet.conf"
