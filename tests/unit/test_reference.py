"""The pages that `make docs` writes."""

import re

import docs_markdown as md
import plugin_pages
import pytest
import variables_page
import write_docs
from plugin_docs import Plugin, plugins

PAGES = {**variables_page.pages(), **plugin_pages.pages(variables_page.roles())}


def test_they_are_current():
    assert not list(write_docs.changes()), "Run `make docs`."


def test_every_link_leads_to_a_page_and_its_heading():
    for name, text in PAGES.items():
        for target, anchor in re.findall(r"\]\(([^):#]+)#?([^)]*)\)", text):
            path = (md.CHECKOUT / name).parent / target
            headings = {md.anchor(heading) for heading in re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)}
            assert anchor in {"", *headings}, f"{name} links to {target}#{anchor}"


def test_the_index_sets_internal_modules_apart():
    for_users, internal = PAGES["docs/reference/README.md"].split("## Internal to the workflows")
    for path in md.CHECKOUT.glob("plugins/modules/*.py"):
        assert (f"`{path.stem}`" in for_users) != (f"`{path.stem}`" in internal), path.stem
    assert "`slurm_drain`" in for_users
    assert "`fleet_machine`" in internal


def test_there_are_at_most_twenty_internal_modules():
    assert sum(plugin.kind == "module" and plugin.internal for plugin in plugins().values()) <= 20


def test_shared_options_are_shown_once():
    assert [name for name, text in PAGES.items() if "| `relabel` |" in text] == ["docs/reference/shared-options.md"]
    assert "(shared-options.md#marker)" in PAGES["docs/reference/slurm_drain.md"]


@pytest.mark.parametrize(
    ("markup", "markdown"),
    [
        ("O(state=down) or V(a|b)", r"`state=down` or `a\|b`"),
        ("<name> and *", r"\<name> and \*"),
        ("M(gpufleet.cluster.slurm_drain)", "[`slurm_drain`](slurm_drain.md)"),
        ("M(gpufleet.cluster.fleet_machine), M(ansible.builtin.copy)", "`fleet_machine`, `ansible.builtin.copy`"),
    ],
)
def test_markup_becomes_a_table_cell(markup, markdown):
    doc = {"short_description": "", "description": [], "options": {"x": {"description": markup, "default": False}}}
    assert f"| `x` | str | `false` | {markdown} |" in plugin_pages._plugin_page(Plugin("module", "m", doc, "", {}))
