"""The libraries that the plugins import, read from their source."""

import ast
import sys
from pathlib import Path

PLUGINS = Path(__file__).resolve().parents[2] / "plugins"


def _imports(node):
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    if isinstance(node, ast.ImportFrom) and not node.level:
        return [node.module]
    if isinstance(node, ast.Call) and ast.unparse(node.func).endswith(("import_module", "find_spec")):
        return [name.value for name in node.args[:1] if isinstance(name, ast.Constant)]
    return []


def imported():
    """Top-level names, less Python's and Ansible's own."""
    nodes = (node for path in PLUGINS.rglob("*.py") for node in ast.walk(ast.parse(path.read_text())))
    names = {name.partition(".")[0] for node in nodes for name in _imports(node)}
    return sorted(names - sys.stdlib_module_names - {"", "ansible", "ansible_collections"})
