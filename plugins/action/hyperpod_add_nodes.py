# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from ..plugin_utils._hyperpod.actions import OperationAction


class ActionModule(OperationAction):
    module = "hyperpod_add_nodes"
