---
scenario:
  name: kubernetes
