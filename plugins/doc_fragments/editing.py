# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  backup:
    description: Keep a dated copy beside each edited file.
    type: bool
    default: true
"""

    SPLICING = r"""
options: {}
notes:
  - Lines that need no change stay byte for byte. Writes are atomic, keep owner and mode, and never overwrite a
    concurrent edit. A diff hides comments and every value that could be a secret.
  - A file may have up to 8 MiB, 250,000 values and 64 levels of nesting.
"""

    EDITS = r"""
options:
  edits:
    description: The files that the plan read.
    type: list
    elements: dict
    default: []
    suboptions:
      path:
        description: The file.
        type: path
        required: true
      digest:
        description: Its SHA-256 when it was read; empty if it did not exist. If that has changed, nothing is written.
        type: str
        required: true
      content:
        description: What to write, as Latin-1. Without it the file stays as it is.
        type: str
"""
