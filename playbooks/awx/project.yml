---
# Writes an AWX project for the installed collection, since a job template takes a file and not a collection's name.
#   ansible-playbook gpufleet.cluster.awx.project -e gpufleet_awx_project_dir=my-project
- name: Write an AWX project
  hosts: localhost
  connection: local
  gather_facts: false
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
    _fleet_folder: "{{ gpufleet_awx_project_dir | default('gpufleet-awx', true) | expanduser | realpath }}"
    _fleet_every_playbook: "{{ (lookup('ansible.builtin.file', 'templates.yml') | from_yaml).playbooks | list }}"
    _fleet_wanted: "{{ gpufleet_awx_playbooks | default(_fleet_every_playbook, true) }}"
    _fleet_playbooks: "{{ [_fleet_wanted] | flatten | join(',') | regex_findall('[A-Za-z0-9_]+') }}"
    # An installed collection has the first, and a clone the second.
    _fleet_metadata_file: "{{ lookup('ansible.builtin.first_found', ['../../MANIFEST.json', '../../galaxy.yml']) }}"
    _fleet_metadata: "{{ lookup('ansible.builtin.file', _fleet_metadata_file) | from_yaml }}"
  tasks:
    - name: Refuse unknown playbooks
      ansible.builtin.assert:
        that: _fleet_playbooks is subset(_fleet_every_playbook)
        fail_msg: gpufleet_awx_playbooks must be a list out of {{ _fleet_every_playbook | join(', ') }}.
        quiet: true

    - name: Make the folders
      ansible.builtin.file:
        path: "{{ _fleet_folder }}/{{ item }}"
        state: directory
        mode: u+rwx
      loop: [collections, playbooks]

    - name: Require this version of the collection, unless the project has requirements
      ansible.builtin.copy:
        dest: "{{ _fleet_folder }}/collections/requirements.yml"
        content: |
          ---
          collections:
            - name: gpufleet.cluster
              version: "{{ (_fleet_metadata.collection_info | default(_fleet_metadata)).version }}"
        force: false
        mode: "0644"

    - name: Write the playbooks that the project lacks
      ansible.builtin.copy:
        dest: "{{ _fleet_folder }}/playbooks/{{ item }}.yml"
        content: |
          ---
          - name: Run the collection's playbook
            ansible.builtin.import_playbook: gpufleet.cluster.{{ item }}
        force: false
        mode: "0644"
      loop: "{{ _fleet_playbooks }}"
