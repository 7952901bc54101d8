---
galaxy_info:
  author: The gpufleet.cluster maintainers
  description: The workflows that add, remove, drain and resume GPU nodes on any platform.
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
