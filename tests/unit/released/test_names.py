"""Today's public names against names.yml, which holds those of the release."""

# ruff: noqa: F401, F811  # Other folders' fixtures.
import json
import re
from pathlib import Path

import plugin_docs
import yaml
from ansible_collections.gpufleet.cluster.plugins.module_utils._conductor import markers
from ansible_collections.gpufleet.cluster.plugins.module_utils._fleet import stamp
from ansible_collections.gpufleet.cluster.plugins.module_utils._hyperpod import controller
from ansible_collections.gpufleet.cluster.plugins.module_utils._preflight.options import validate_options
from ansible_collections.gpufleet.cluster.plugins.module_utils._slurm import conf_copy, pending
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine import ending, variables
from checkout import CHECKOUT, COLLECTIONS
from standins.listings import slurm
from standins.simulated_cluster import Cluster, job
from unit.inventory.conftest import clusters, environment, listing

_KEPT = ("type", "elements", "default", "choices", "aliases", "required", "env", "ini")


def flat(options, prefix=""):
    """By dotted name, what a caller relies on in each option or return value."""
    found = {}
    for name, option in options.items():
        found[prefix + name] = {key: option[key] for key in _KEPT if option.get(key) is not None}
        for nested in ("options", "suboptions", "contains"):
            found.update(flat(option.get(nested, {}), f"{prefix}{name}."))
    return found


def declared():
    """Each role's and platform's variables, and each public plugin's options and return values."""
    found = {}
    files = {path.parts[-3]: path for path in CHECKOUT.glob("roles/*/meta/argument_specs.yml")}
    for owner, path in {**files, **variables.FILES}.items():
        for spec in yaml.safe_load(path.read_text())["argument_specs"].values():
            found.setdefault(f"{owner} variables", {}).update(flat(spec.get("options", {})))
    for plugin in (plugin for plugin in plugin_docs.plugins().values() if not plugin.internal):
        options = {}
        for doc in (*plugin.fragments.values(), plugin.doc):
            for name, option in flat(doc.get("options", {})).items():
                options[name] = {**options.get(name, {}), **option}
        found[f"{plugin.kind} {plugin.name} options"] = {**options, **{name: {} for name in plugin.foreign_fragments}}
        found[f"{plugin.kind} {plugin.name} returns"] = flat(plugin.returns)
    return found


def changes(old, new):
    """How an option no longer serves a caller of the release. `old` is None for a new one."""
    if new.get("required") and not (old or {}).get("required"):
        yield "is newly required"
    if old is None:
        return
    for key in ("type", "elements", "default"):
        if json.dumps(old.get(key)) != json.dumps(new.get(key)):  # Or 0 would pass for false.
            yield f"has another {key}"
    if "choices" in new and "choices" not in old:
        yield "now has choices"
    for key in ("aliases", "env", "ini", *["choices"] * ("choices" in new)):
        yield from (f"has lost {value} from its {key}" for value in old.get(key, ()) if value not in new.get(key, ()))


def breaks(names, today):
    for owner, released in names["declared"].items():
        if owner not in today:
            yield f"{owner}: gone"
            continue
        yield from (f"{owner}: {name} is gone" for name in released if name not in today[owner])
        for name, option in today[owner].items():
            parent = name.rpartition(".")[0]
            if not parent or parent in released:  # A new option may require what it likes inside it.
                yield from (f"{owner}: {name} {change}" for change in changes(released.get(name), option))


def test_variables_options_and_return_values_stay_unless_the_changelog_says_how_to_upgrade(names, changelog):
    assert sorted(breaks(names, declared())) == sorted(names["breaks"])
    assert [words for words in names["breaks"].values() if not (words and words in changelog)] == []


def test_notes_are_looked_for_where_the_release_left_them():
    paths = (pending.PATH, conf_copy._SEEN, stamp.PATH, controller.DEPARTED, markers.PATH)
    files = ("slurm-pending.json", "slurm-serial", "repair.json", "hyperpod-departed.json", "conductor-hosts.json")
    assert list(map(str, paths)) == [f"/var/lib/gpufleet/{name}" for name in files]


def test_the_playbooks_stay(names):
    assert [name for name in names["playbooks"] if not (CHECKOUT / f"playbooks/{name}.yml").is_file()] == []


def test_each_hook_is_run_and_gets_its_variables(names, tmp_path):
    (tmp_path / "hook.yml").write_text("[]")
    cluster, hooks = Cluster(), dict.fromkeys(names["hooks"], str(tmp_path / "hook.yml"))
    for workflow in ("remove", "add"):
        cluster.play(workflow, nodes="n1", hooks=hooks)
    assert {name: cluster.did(name) for name in hooks} == {name: ["n1"] for name in hooks}
    tasks = "".join(path.read_text() for path in CHECKOUT.glob("roles/*/tasks/*.yml"))
    assert set(names["hook_variables"]) <= set(re.findall(r"(\w+):", tasks))


def test_the_preflight_knows_every_check_by_its_name(names):
    assert validate_options({"skip": names["checks"]}).skip


def test_the_inventory_keeps_its_groups_and_variables(names, clusters, listing):
    found = listing(clusters.slurm(slurm.node("n1")))
    assert set(names["inventory_groups"]) <= set(found.inventory.groups)
    assert set(names["inventory_variables"]) <= set(found["n1"])


def test_the_report_and_the_artifacts_keep_their_keys(missing_keys):
    cluster, reports = Cluster(), []
    cluster.faults["n2"] = "ecc"
    cluster.occupy("n1", job(7))
    for workflow in ("sweep", "remove"):
        run = cluster.play(workflow, check=True, nodes="n1,n2", sweep_drain=workflow == "sweep", sweep_max_failing=1)
        _problems, paths = ending.end(run, with_diffs=False, variables={})
        reports.append(json.loads(Path(paths["report"]).read_text()))
    assert missing_keys("report", reports) == []
    assert missing_keys("workflow", run.artifacts) == []
