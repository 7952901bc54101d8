# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options: {}
attributes:
  check_mode:
    description: Predicts the result and changes nothing.
    support: full
  diff_mode:
    description: Shows what changes, or would change.
    support: full
"""

    INFO = r"""
options: {}
attributes:
  check_mode:
    description: Changes nothing on the host, so it runs in check mode too.
    support: full
  diff_mode:
    description: There is no change to show.
    support: N/A
"""

    PLAIN = r"""
options: {}
attributes:
  check_mode:
    description: Predicts the result and changes nothing.
    support: full
  diff_mode:
    description: Shows no difference of its own.
    support: none
"""
