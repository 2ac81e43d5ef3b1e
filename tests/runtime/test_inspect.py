"""amvgpud inspect, with the real libdrm and ROCm SMI."""
import json
import subprocess

import pytest

from simulation import run, simulate

INSPECT = "amvgpud inspect -o json --smi-library $ROCM_SMI/lib/librocm_smi64.so.1"


def test_it_prints_the_registration_of_every_model():
    models = ["mi210", "mi300x", "mi355x", "rx7900xtx", "rx9070xt", "strix-halo"]
    done = simulate(INSPECT, models)
    assert "ROCm SMI names 6 GPUs" in done.stderr
    cards = json.loads(done.stdout)
    assert [(card["type"], card["devmem"], card["devcore"], card["count"],
             card["custominfo"]["cuUnit"], "apu" in card["custominfo"]) for card in cards] == [
        ("AMD Instinct MI210", 65520, 104, 10, 1, False),
        ("AMD Instinct MI300X", 196592, 304, 10, 8, False),
        ("AMD Instinct MI355X", 294896, 256, 10, 8, False),
        ("AMD Radeon RX 7900 XTX", 24560, 96, 10, 2, False),
        ("AMD Radeon RX 9070 XT", 16304, 64, 2, 2, False),
        ("AMD Radeon 8060S Graphics", 110592, 40, 10, 2, True)]
    assert all(card["health"] for card in cards)


def test_sixty_four_partitions_have_ids_of_their_own():
    cards = json.loads(simulate(INSPECT, ["mi300x:8:cpx"]).stdout)
    assert len({card["id"] for card in cards}) == 64
    assert {(card["mode"], card["devcore"], len(card["custominfo"]["xgmiPeers"]))
            for card in cards} == {("cpx", 38, 7)}


@pytest.mark.parametrize("mode, parts, unit", [("spx", 1, 8), ("dpx", 2, 4), ("cpx", 8, 2)])
def test_gfx1250s_partitions_are_one_card_with_masks_in_whole_pairs(mode, parts, unit):
    cards = json.loads(simulate(INSPECT, [f"mi455x:1:{mode}"]).stdout)
    assert [(card["custominfo"]["pciBDF"], card.get("mode", "spx"), card["devcore"],
             card["custominfo"]["cuUnit"]) for card in cards] == [
        ("0000:01:00.0", mode, 256 // parts, unit)] * parts
    assert all("MI455X" in card["type"] for card in cards)
    assert cards[0]["count"] == (10 if mode == "spx" else 1)


def test_a_card_can_be_excluded_by_the_id_that_a_newer_amd_smi_prints():
    first, second = (card["id"] for card in json.loads(simulate(INSPECT, ["mi300x:2"]).stdout))
    done = simulate(f"{INSPECT} --exclude-gpus {first[:2]}00{first[4:].upper()}", ["mi300x:2"])
    assert [card["id"] for card in json.loads(done.stdout)] == [second]


def test_two_of_eight_can_be_excluded_and_a_misspelt_key_stops_it():
    done = simulate(f"""
        echo 'exclude-gpus: [0000:02:00.0, 0000:05:00.0]' >/run/good; {INSPECT} --config /run/good
        echo 'exclude-gpu: [0000:02:00.0]' >/run/bad; ! {INSPECT} --config /run/bad""",
                    ["mi300x:8"])
    assert [card["index"] for card in json.loads(done.stdout)] == [0, 2, 3, 5, 6, 7]
    assert 'unknown key "exclude-gpu"' in done.stderr


@pytest.mark.parametrize("init, said", [("__builtin_abort();", "it crashed with signal 6"),
                                        ("for (;;) pause();", "it did not answer in time"),
                                        ("return 8;", "with status 8"),
                                        (None, "it is older than 6.4")])
def test_a_broken_smi_library_costs_nothing_else(tmp_path, init, said):
    source = "#include <unistd.h>\n"
    if init:
        source += f"int rsmi_init() {{ {init} }}\n"
        source += "void rsmi_dev_memory_partition_capabilities_get() {}\n"
    library = tmp_path / "libsmi.so"
    subprocess.run(["gcc", "-shared", "-xc", "-", "-o", library], input=source.encode(), check=True)
    done = simulate(f"amvgpud inspect -o json --smi-library {library}")
    assert said in done.stderr
    assert [card["type"] for card in json.loads(done.stdout)] == ["AMD Instinct MI300X"]


def test_with_no_driver_it_fails_with_the_reason(tmp_path):
    done = run("amvgpud", "inspect", "--sysfs-root", tmp_path)
    assert done.returncode == 1 and "the amdgpu driver is not loaded" in done.stderr
