"""Random edits of random clusters, judged by a model of HiveD v0.3.4's start that shares no code with the editor."""

import textwrap
from collections import Counter, defaultdict

import pytest
import yaml
from ansible_collections.gpufleet.cluster.plugins.module_utils._errors import FleetError
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._pai import hived
from hypothesis import given, settings
from hypothesis import strategies as st
from yaml_readers import hived_config

CLUSTERS = ["red", "green", "blue"]


class Started:
    """Builds every cell, as HiveD does, and fails an assertion where HiveD would panic or miscount."""

    def __init__(self, text):
        config = hived_config(text)
        self.types = config["physicalCluster"]["cellTypes"]
        # By chain and level, each cell's number of children.
        self.cells = defaultdict(lambda: defaultdict(list))
        self.nodes, self.pins = set(), {}
        for top in config["physicalCluster"]["physicalCells"]:
            assert top["cellType"] in self.types
            self.build(top, top["cellType"], top["cellType"])
        asked = defaultdict(Counter)
        # In GPUs, by chain and virtual cluster.
        self.held = Counter()
        for name, cluster in config["virtualClusters"].items():
            claims = [(cell["cellType"].split("."), cell["cellNumber"]) for cell in cluster.get("virtualCells", [])]
            for pin in cluster.get("pinnedCells", []):
                assert pin["pinnedCellId"] in self.pins
                claims.append((self.pins[pin["pinnedCellId"]], 1))
            for path, number in claims:
                asked[path[0]][self.level(path[-1])] += number
                self.held[path[0], name] += number * self.gpus(path[-1])
        for chain, levels in asked.items():
            assert chain in self.cells
            available = len(self.cells[chain][self.level(chain)])
            for level in range(self.level(chain), 0, -1):
                assert levels[level] <= available
                available = (available - levels[level]) * self.cells[chain][level][0]

    def level(self, kind):
        return 1 + self.level(self.types[kind]["childCellType"]) if kind in self.types else 1

    def gpus(self, kind):
        spec = self.types.get(kind)
        return spec["childCellNumber"] * self.gpus(spec["childCellType"]) if spec else 1

    def build(self, cell, kind, chain):
        spec = self.types.get(kind, {"childCellNumber": 0})
        children = cell.get("cellChildren") or [{}] * spec["childCellNumber"]
        assert len(children) == spec["childCellNumber"]
        assert children or kind not in self.types
        self.cells[chain][self.level(kind)].append(len(children))
        if spec.get("isNodeLevel"):
            assert "cellAddress" in cell
            assert (chain, cell["cellAddress"]) not in self.nodes
            self.nodes.add((chain, cell["cellAddress"]))
        if "pinnedCellId" in cell:
            self.pins[cell["pinnedCellId"]] = [chain, kind]
        for child in children:
            self.build(child, spec["childCellType"], chain)

    def unassigned(self, chain):
        return len(self.cells.get(chain, {1: []})[1]) - sum(self.held[chain, name] for name in CLUSTERS)


def wrapped(config):
    return "hivedscheduler:\n  config: |\n" + textwrap.indent(yaml.dump(config, Dumper=yaml.CSafeDumper), "    ")


@st.composite
def clusters(draw):
    """Two chains of 4-GPU nodes, as pools, racks or single nodes, with pins and with quota at every level."""
    types, tops, virtual = {}, [], {name: {"virtualCells": [], "pinnedCells": []} for name in CLUSTERS}
    owner = st.sampled_from(CLUSTERS[: draw(st.integers(1, 3))])
    for sku in "ab":
        shape, size = draw(st.sampled_from(["pool", "pool", "single", "racks"])), draw(st.integers(1, 3))
        types[f"{sku}-pair"] = {"childCellType": sku, "childCellNumber": 2}
        types[f"{sku}-node"] = {"childCellType": f"{sku}-pair", "childCellNumber": 2, "isNodeLevel": True}
        path = [f"{sku}-node", f"{sku}-pair", sku]
        nodes = [{"cellAddress": f"{sku}{number}"} for number in range(size * (2 if shape == "racks" else 1))]
        free = 4 * len(nodes)
        for node in nodes:
            if gpus := draw(st.sampled_from([0, 0, 0, 2, 4])):
                pin = {"pinnedCellId": f"pin-{node['cellAddress']}"}
                node.update(pin if gpus == 4 else {"cellChildren": [dict(pin), {}]})
                virtual[draw(owner)]["pinnedCells"].append(pin)
                free -= gpus
        sizes = [4, 2, 1]
        if shape == "single":
            tops += [{"cellType": path[0], **node} for node in nodes]
        else:
            types[f"{sku}-pool"] = {"childCellType": path[0], "childCellNumber": size}
            path, sizes = [f"{sku}-pool", *path], [4 * size, *sizes]
            tops += [{"cellType": path[0], "cellChildren": nodes[at : at + size]} for at in range(0, len(nodes), size)]
        for _ in range(draw(st.integers(0, 4))):
            depth = draw(st.integers(0, len(path) - 1))
            number = free // sizes[depth] - draw(st.integers(0, free // sizes[depth]))
            if number:
                virtual[draw(owner)]["virtualCells"].append(
                    {"cellType": ".".join(path[: depth + 1]), "cellNumber": number}
                )
                free -= number * sizes[depth]
    return wrapped({"physicalCluster": {"cellTypes": types, "physicalCells": tops}, "virtualClusters": virtual})


def check_adding(text, sku, new, cluster):
    before, grown = Started(text), hived.add(text, new, cluster, sku)
    after = Started(grown)
    chain = f"{sku}-pool" if f"{sku}-pool" in after.types else f"{sku}-node"
    assert after.nodes == before.nodes | {(chain, name) for name in new}
    ((gainer, gain),) = (after.held - before.held).items()
    assert (gainer[0], gain, before.held - after.held) == (chain, 4 * len(new), {})
    assert cluster in (None, gainer[1])
    if chain in before.cells:
        assert hived.remove(grown, new, gainer[1]) == text
    return grown


def check_removing(text, gone, cluster):
    before, shrunk = Started(text), hived.remove(text, gone, cluster)
    after = Started(shrunk)
    assert after.nodes == {node for node in before.nodes if node[1] not in gone}
    assert not after.held - before.held
    assert after.pins.keys() == before.pins.keys() - {f"pin-{name}" for name in gone}
    for chain in before.cells:
        # The virtual clusters lose no more than the hardware that left.
        assert after.unassigned(chain) <= before.unassigned(chain)
    return shrunk


def test_the_quota_rules_hold_over_random_edits():
    outcomes = Counter()

    @settings(derandomize=True, deadline=None, max_examples=120)
    @given(clusters(), st.data())
    def edit(text, data):
        for step in range(4):
            cluster = data.draw(st.sampled_from([*CLUSTERS, None]))
            listed = sorted(name for _, name in Started(text).nodes)
            try:
                if listed and data.draw(st.booleans()):
                    text = check_removing(text, data.draw(st.sets(st.sampled_from(listed), min_size=1)), cluster)
                    outcomes["removed"] += 1
                else:
                    new = [f"new{step}-{number}" for number in range(data.draw(st.integers(1, 2)))]
                    text = check_adding(text, data.draw(st.sampled_from("ab")), new, cluster)
                    outcomes["added"] += 1
            except FleetError as error:
                reasons = [reason for reason in ("virtual_cluster", "racks", "does not cover") if reason in str(error)]
                outcomes[reasons[0] if reasons else pytest.fail(str(error))] += 1

    edit()
    assert min(outcomes["added"], outcomes["removed"]) > 50, outcomes


@pytest.mark.parametrize(("nodes", "count", "quota"), [(1, 1, 2), (1, 2, 1), (0, 0, 0), (0, 1, 0), (None, 1, 0)])
def test_the_model_rejects_what_hived_does(nodes, count, quota):
    def config(nodes, count, quota):
        types = {
            "node": {"childCellType": "gpu", "childCellNumber": 2, "isNodeLevel": True},
            "pool": {"childCellType": "node", "childCellNumber": count},
        }
        tops = [] if nodes is None else [{"cellType": "pool", "cellChildren": [{"cellAddress": "n1"}] * nodes}]
        virtual = {"red": {"virtualCells": [{"cellType": "pool.node", "cellNumber": quota}]}}
        return wrapped({"physicalCluster": {"cellTypes": types, "physicalCells": tops}, "virtualClusters": virtual})

    assert Started(config(1, 1, 1)).held == {("pool", "red"): 2}
    with pytest.raises(AssertionError):
        Started(config(nodes, count, quota))
