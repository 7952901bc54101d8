---
# Creates, starts, stops or deletes Spark instance groups of IBM Spectrum Conductor. See docs/conductor.md.
- name: Manage Spark instance groups
  # With no inventory, Ansible lets a --limit that matches nothing pass.
  hosts: >-
    {{ query('gpufleet.cluster.fleet_run', 'first')[0] if groups.all or 'localhost' in ansible_limit | default('localhost')
       else undef(hint='There is no inventory, so --limit leaves no host. Drop it.') }}
  serial: 1  # The first host that --limit leaves does this by delegation, and then ends the play.
  gather_facts: false
  strategy: linear
  any_errors_fatal: false
  vars: {_fleet_play: true}  # For the callback `brief`.
  tasks:
    - name: Run the role
      ansible.builtin.import_role:
        name: gpufleet.cluster.spark_instance_group
        rolespec_validate: false  # The role does it, and knows that an empty string means unset.

    - name: Leave the other hosts out
      ansible.builtin.meta: end_play
