---
# Autoscales a Kubernetes workload on a GPU metric, or undoes that. See docs/autoscaling.md.
- name: Autoscale on a GPU metric
  # With no inventory, Ansible lets a --limit that matches nothing pass.
  hosts: >-
    {{ query('gpufleet.cluster.fleet_run', 'first')[0] if groups.all or 'localhost' in ansible_limit | default('localhost')
       else undef(hint='There is no inventory, so --limit leaves no host. Drop it.') }}
  serial: 1  # The first host that --limit leaves does this, and then ends the play.
  gather_facts: false
  strategy: linear
  any_errors_fatal: false
  vars: {_fleet_play: true}  # For the callback `brief`.
  tasks:
    - name: Autoscale
      ansible.builtin.import_role:
        name: gpufleet.cluster.gpu_autoscaling
        rolespec_validate: false  # The role checks its variables itself, and takes an empty string as unset.

    - name: Leave the other hosts out
      ansible.builtin.meta: end_play
