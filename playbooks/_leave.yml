---
# Takes the nodes that are closed and empty out of the cluster.
- name: Take the nodes from the platform
  ansible.builtin.import_playbook: _step.yml
  vars: {_fleet_step: withdraw}

- name: Stop the nodes' services
  ansible.builtin.import_playbook: _step.yml
  vars: {_fleet_step: stop}

- name: Leave the cluster
  ansible.builtin.import_playbook: _step.yml
  vars: {_fleet_step: leave}

- name: Run the after_leave hook
  ansible.builtin.import_playbook: _step.yml
  vars: {_fleet_step: after_leave}

- name: Bring the change to the other hosts
  ansible.builtin.import_playbook: _step.yml
  vars: {_fleet_step: update_peers}

- name: Finish the change
  ansible.builtin.import_playbook: _step.yml
  vars: {_fleet_step: settle}
