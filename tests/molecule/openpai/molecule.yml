---
scenario:
  name: openpai
