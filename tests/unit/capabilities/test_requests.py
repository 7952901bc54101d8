"""The catalogue, requests and the filter."""

import pytest
from ansible.errors import AnsibleFilterError
from ansible_collections.gpufleet.cluster.plugins.filter.satisfying import satisfying
from ansible_collections.gpufleet.cluster.plugins.module_utils._capabilities import offer
from ansible_collections.gpufleet.cluster.plugins.module_utils._capabilities.catalogue import Catalogue
from ansible_collections.gpufleet.cluster.plugins.module_utils._capabilities.request import Request
from ansible_collections.gpufleet.cluster.plugins.module_utils._errors import FleetError


def gpu(model, compute_capability=None, memory_mib=None, **more):
    found = {"model": model, "compute_capability": compute_capability, "memory_mib": memory_mib}
    return {"kind": "gpu", "vendor": "nvidia", **found, **more}


H100 = gpu("NVIDIA H100 80GB HBM3", "9.0", 81559, nvlinks=18)
T4 = gpu("Tesla T4", "7.5", 15360)
ALVEO = {"kind": "fpga", "vendor": "xilinx", "model": "Alveo U250"}
FLEET = {
    name: {"inventory_hostname": name, "ansible_facts": {"accelerators": {"devices": devices}}}
    for name, devices in {"big": [H100] * 8, "half": [H100] * 4, "t4": [T4], "fpga": [ALVEO], "cpu": []}.items()
}


def capabilities(*devices, own=None):
    return " ".join(offer.Offer.of_node(Catalogue(own).groups({"devices": devices})).capabilities)


@pytest.mark.parametrize(
    ("device", "expected"),
    [
        (H100, "bf16 dl_temporal fp8 inference mig nvlink training"),
        (gpu("NVIDIA A100-PCIE-40GB", "8.0", 40960), "bf16 dl_temporal inference mig training"),
        (gpu("NVIDIA A10", "8.6", 23028), "bf16 dl_temporal inference"),
        (gpu("NVIDIA RTX 9000", "12.0", 98304), "bf16 dl_temporal fp8 inference training"),
        (gpu("L40S"), "bf16 dl_temporal fp8 inference training"),
        (T4, "dl_temporal inference"),
        ({"kind": "gpu", "vendor": "amd", "model": "Instinct MI250"}, "bf16 dl_temporal inference training"),
        ({"kind": "npu", "vendor": "habana", "model": "Gaudi 2"}, "bf16 fp8 inference training"),
        (ALVEO, "dl_spatial inference"),
    ],
)
def test_the_built_in_capabilities(device, expected):
    assert capabilities(device) == expected


def test_a_group_has_only_what_all_its_devices_have():
    assert "nvlink" not in capabilities(H100, {**H100, "nvlinks": 0})


def test_the_operators_rules_add_and_replace():
    own = {"Big-Memory": {"Memory GiB": "80 GB", "vendor": "NVIDIA"}, "training": [{"model": "t4, l4"}], "mig": []}
    assert capabilities(H100, own=own) == "bf16 big_memory dl_temporal fp8 inference nvlink"
    assert "training" in capabilities(T4, own=own)


@pytest.mark.parametrize(
    ("own", "message"),
    [
        ({"a;b": {"kind": "gpu"}}, "cannot name a capability"),
        ({"model_x": {"kind": "gpu"}}, "cannot name a capability"),
        ({"x": "gpu"}, "not a rule"),
        ({"x": {"model": ""}}, "no condition"),
        ({"x": {"memory_gb": 80}}, "Did you mean memory_gib"),
        ({"x": {"kind": "gpus"}}, "Did you mean gpu"),
        ({"x": {"nvlink": "often"}}, "true or false"),
    ],
)
def test_a_bad_rule_is_refused(own, message):
    with pytest.raises(FleetError, match=message):
        Catalogue(own)


@pytest.mark.parametrize(
    ("request_", "hosts"),
    [
        ("training", ["half", "big"]),
        ("inference", ["fpga", "t4", "half", "big"]),
        ({"any_of": ["DL/Temporal", "dl-spatial"], "none_of": "training"}, ["fpga", "t4"]),
        ("dl_temporal | dl_spatial\r\n!training", ["fpga", "t4"]),
        ({"model": "NVIDIA H100", "count": "5", "memory_gib": ""}, ["big"]),
        (" H100, count = 8, memory=80GB", ["big"]),
        (["t4|l4"], ["t4"]),
        ("model=u250", ["fpga"]),
    ],
)
def test_the_tightest_fit_comes_first(request_, hosts):
    assert satisfying(FLEET, request_) == satisfying(iter(FLEET.values()), request_) == hosts


def test_when_nothing_fits_each_host_has_its_reason():
    with pytest.raises(AnsibleFilterError) as raised:
        satisfying(FLEET, "fp8,count=6,memory=96")
    assert "big (only 80 GiB), half (only 4 device(s)), t4, fpga (no fp8), cpu (no accelerator" in str(raised.value)
    assert satisfying(FLEET, "count=9", required=False) == []


def test_the_inventorys_variables_do_without_facts():
    listed = {"gpufleet_accelerator_model": "a100", "gpufleet_accelerator_count": 8, "gpufleet_capabilities": ["site"]}
    assert satisfying({"a": listed, "b": {}}, "a100,site") == ["a"]
    with pytest.raises(AnsibleFilterError, match="extract"):
        satisfying(["a"], "training")


@pytest.mark.parametrize(
    ("raw", "message"),
    [
        ("trainig", "Did you mean training"),
        *((raw, "is empty") for raw in ("", "model=", "!", "fp8,count=", {"model": " "}, {"capabilities": [""]})),
        ({"modell": "h100"}, "Did you mean model"),
        ({"model": "nvidia"}, "Name one"),
        ("count=many", "Give a number"),
        ("h100 a100", "gives model twice"),
        ({"any_of": [["fp8"]]}, "not a list of at most"),
    ],
)
def test_a_bad_request_is_refused(raw, message):
    with pytest.raises(FleetError, match=message):
        Request.parse(raw, Catalogue())


def test_an_offer_survives_both_schedulers_and_others_entries_stay():
    (found,) = Catalogue().groups({"devices": [H100] * 8})
    features = offer.as_features(found.tags(), ["ib", "gpufleet_stale"])
    changes = offer.as_labels(found.tags(), {"rack": "7", "capability.gpufleet.cluster/stale": "true"})
    assert features[0] == "ib"
    assert changes.pop("capability.gpufleet.cluster/stale") is None
    assert "rack" not in changes
    assert (
        offer.Offer.from_tags(offer.in_features(features)) == offer.Offer.from_tags(offer.in_labels(changes)) == found
    )


@pytest.mark.parametrize(
    ("name", "memory", "has"),
    [("a100_80gb", 80, "training"), ("NVIDIA-H100-80GB-HBM3", 80, "nvlink"), ("", None, "inference")],
)
def test_an_unpublished_node_is_judged_by_its_models_name(name, memory, has):
    found = Catalogue().of_member([], name, 4)
    assert (found.count, found.memory_gib, has in found.capabilities) == (4, memory, True)
