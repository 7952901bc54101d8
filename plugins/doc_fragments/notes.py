# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  name:
    description: The document to read or change.
    type: str
  changes:
    description: Its new entries. One that is null is dropped.
    type: dict
    default: {}
  expected:
    description: Change nothing unless these entries are as given.
    type: dict
    default: {}
"""
