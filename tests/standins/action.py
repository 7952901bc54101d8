"""What a platform's classes ask of an action plugin, with no Ansible behind it."""

from types import SimpleNamespace

from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine import settings
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine import variables as declared

DEFAULTS = settings.read({**declared.every_spec(declared.CLUSTER), **declared.every_spec(declared.HOST)})


class KilledError(BaseException):
    """As with a signal, no handler of the product's gets to act."""


class Action:
    """A subclass plays the modules in `require`."""

    def __init__(self, **variables):
        self._task = SimpleNamespace(check_mode=False, diff=False)
        self.task_vars = {"groups": {"all": ["ctl"]}, **variables}

    @property
    def is_planning(self):
        return self._task.check_mode

    def variable(self, name, host):
        return self.task_vars.get(name)

    def call(self, module, options):
        return self.require(module, {name: value for name, value in options.items() if value is not None})

    def require(self, module, options, secret=False):
        raise NotImplementedError
