---
ansible:
  playbooks:
    converge: ../hyperpod/converge.yml
scenario:
  name: hyperpod
