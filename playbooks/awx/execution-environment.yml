---
# ansible-builder build --file playbooks/awx/execution-environment.yml --tag gpufleet-ee
# The collection itself comes with the project, so a new version needs no new image.
version: 3
images:
  base_image:
    name: almalinux:9
dependencies:
  python_interpreter:
    package_system: python3.12
    python_path: /usr/bin/python3.12
  ansible_core:
    package_pip: ansible-core>=2.16
  ansible_runner:
    package_pip: ansible-runner
  python: ../../requirements.txt
  system:
    - openssh-clients [platform:rpm]
    - openssh-client [platform:dpkg]
    - sshpass
additional_build_steps:
  append_base:
    # AWX hands a job its inventory as a script for `python3`, and modules on localhost may find that one too.
    - RUN ln -s $PYCMD /usr/local/bin/python3
