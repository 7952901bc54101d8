---
ansible:
  executor:
    args:
      # The tests use static inventories.
      ansible_playbook: ["--inventory=${MOLECULE_PROJECT_DIRECTORY}/tests/molecule/hyperpod/files/lab.fleet.yml"]
  playbooks:
    converge: ../hyperpod/converge.yml
scenario:
  name: hyperpod
