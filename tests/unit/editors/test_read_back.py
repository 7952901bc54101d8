"""Random edits of files in random styles, judged by what other parsers read in the result."""

import json
import textwrap

import yaml
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._autoscaling import config
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._autoscaling.rule import Rule
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._kubespray import inventory
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._kubespray.addresses import NewHost
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._pai import hived, layout
from hypothesis import given, settings
from hypothesis import strategies as st
from yaml_readers import NODE_NAMES, TEXTS, hived_config, read_back, written

EXAMPLES = settings(derandomize=True, deadline=None, max_examples=60)
NEW_NAMES = st.lists(NODE_NAMES, min_size=1, max_size=3, unique=True)
OLD = ["w1", "w2"]


def addresses(names):
    return {name: f"10.1.0.{number}" for number, name in enumerate(names, 11)}


def some_of(data, items):
    return data.draw(st.lists(st.sampled_from(items), unique_by=repr, max_size=len(items) - 1))


@EXAMPLES
@given(NEW_NAMES, st.data())
def test_kubesprays_inventory(new, data):
    ips = addresses(OLD + new)

    def listing(names):
        login = {"ansible_user": "ops", "ansible_password": "p#ss: x"}
        hosts = {name: {"ip": ips[name], "ansible_host": ips[name], **login} for name in names}
        groups = {"kube_control_plane": {"hosts": {"boss": None}}, "kube_node": {"hosts": dict.fromkeys(names)}}
        return {"all": {"hosts": {"boss": {"ip": "10.1.0.1"}, **hosts}, "children": groups}}

    text = data.draw(written(listing(OLD)))
    grown = inventory.add(text, [NewHost(name, ips[name]) for name in new])
    assert read_back(grown) == listing(OLD + new)
    assert inventory.remove(grown, new) == text
    gone = some_of(data, OLD + new)
    assert read_back(inventory.remove(grown, gone)) == listing([name for name in OLD + new if name not in gone])


@EXAMPLES
@given(NEW_NAMES, st.data())
def test_openpais_layout(new, data):
    ips = addresses(OLD + new)

    def listing(names):
        small = {"mem": "64Gi", "cpu": {"vcore": 16}}
        big = {"mem": "512Gi", "cpu": {"vcore": 64}}
        big["computing-device"] = {"type": "nvidia.com/gpu", "model": "A100", "count": 8}
        master = {"hostname": "boss", "hostip": "10.1.0.1", "machine-type": "small", "pai-master": "true"}
        workers = [{"hostname": one, "hostip": ips[one], "machine-type": "big", "pai-worker": "true"} for one in names]
        return {"machine-sku": {"small": small, "big": big}, "machine-list": [master, *workers]}

    text = data.draw(written(listing(OLD)))
    grown = layout.add(text, [layout.NewMachine(name, ips[name], "big") for name in new])
    assert read_back(grown) == listing(OLD + new)
    assert layout.remove(grown, new) == text
    gone = some_of(data, OLD + new)
    assert read_back(layout.remove(grown, gone)) == listing([name for name in OLD + new if name not in gone])


@EXAMPLES
@given(NEW_NAMES, st.sampled_from([False, None, True]), st.booleans(), st.data())
def test_hiveds_cells(new, flow, is_literal, data):
    def listing(names):
        types = {
            "node": {"childCellType": "gpu", "childCellNumber": 4, "isNodeLevel": True},
            "pool": {"childCellType": "node", "childCellNumber": len(names)},
        }
        pool = {"cellType": "pool", "cellChildren": [{"cellAddress": name} for name in names]}
        return {
            "physicalCluster": {"cellTypes": types, "physicalCells": [pool]},
            "virtualClusters": {"red": {"virtualCells": [{"cellType": "pool.node", "cellNumber": len(names)}]}},
        }

    inner = yaml.safe_dump(listing(OLD), default_flow_style=flow)
    text = "hivedscheduler:\n  config: "
    text += "|\n" + textwrap.indent(inner, "    ") if is_literal else json.dumps(inner) + "\n"
    grown = hived.add(text, new, "red", "gpu")
    assert hived_config(grown) == listing(OLD + new)
    assert hived.remove(grown, new, "red") == text
    gone = some_of(data, OLD + new)
    assert hived_config(hived.remove(grown, gone, "red")) == listing([name for name in OLD + new if name not in gone])


def rule(series, label="pod", query="sum(<<.Series>>{<<.LabelMatchers>>}) by (<<.GroupBy>>)"):
    resources = {"overrides": {label: {"resource": "pod"}}, "namespaced": False}
    return {"seriesQuery": series, "resources": resources, "metricsQuery": query}


# A rule is kept without the spaces around its values, and without empty ones.
VALUES = TEXTS.map(str.strip).filter(bool)
RULES = st.builds(rule, VALUES, NODE_NAMES, VALUES)


@EXAMPLES
@given(st.integers(0, 2), st.lists(RULES, min_size=1, max_size=3, unique_by=repr), st.data())
def test_the_adapters_config(count, new, data):
    def listing(rules):
        return {"rules": rules, "externalRules": [rule("queue_length")]}

    def without(text, rules):
        return config.edited(text, [Rule(fields).digest for fields in rules], [])

    old = [rule(f"series_{number}") for number in range(count)]
    text = data.draw(written(listing(old)))
    grown = config.edited(text, [], [Rule(fields) for fields in new])
    assert read_back(grown) == listing(old + new)
    assert without(grown, new) == text
    gone = some_of(data, old + new)
    assert read_back(without(grown, gone)) == listing([fields for fields in old + new if fields not in gone])
