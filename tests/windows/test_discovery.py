"""Discovery against the stand-in DLLs. Every value here is made up."""

import itertools
import json
import shutil
import subprocess
import time
from pathlib import Path

import pytest
from conftest import ROOT, WINDOWS, on_linux

GIB = 1 << 30
MIB = 1 << 20
NVIDIA, AMD, INTEL = 0x10DE, 0x1002, 0x8086
UUID = "GPU-00000000-1111-2222-3333-444444444444"


def add_geforce(machine):
    card = {"luid": 0x1_0000_C3F2, "name": "GeForce", "total": "8G"}
    machine.add(
        "wddm", **card, vendor=NVIDIA, pci="0:01:00", dedicated="8G", shared="16G", budget="7G"
    )
    machine.play("wddm/0", non_local_budget="15G", dedicated_in_use="512M")
    machine.add("nvml", **card, pci="0:01:00", uuid=UUID, free="7.5G")
    machine.add("cuda", **card, pci="0:01:00", uuid=UUID, free="7G")


def add_radeon(machine, luid=0xD000, **adapter):
    usual = {"dedicated": "24G", "shared": "16G", "budget": "23G", "dedicated_in_use": "18G"}
    machine.add("wddm", luid=luid, vendor=AMD, name="Radeon™", **usual | adapter)
    machine.add(
        "hip", luid=luid, pci="0:03:00", name="Radeon", arch="gfx1100", total="24G", free="23.9G"
    )


def problem(holder, code):
    (found,) = [each for each in holder["problems"] if each["code"] == code]
    return found


def test_each_gpu_is_one_record_and_the_capture_replays_on_linux(machine):
    add_geforce(machine)
    machine.add("wddm", luid=0xA1, vendor=INTEL, pci="0:00:02", integrated=1, name="Arc")
    machine.play("wddm/1", dedicated="128M", shared="2G", shared_in_use="1G", budget="2G")
    machine.add("wddm", luid=0xB1, vendor=0x1414, software=1, name="Basic Render Driver")
    machine.add("wddm", luid=0xB2, vendor=NVIDIA, remote=1, name="GeForce", dedicated="8G")
    machine.add("wddm", luid=0xB3, vendor=AMD, hardware=0, name="Emulated")
    machine.add("level-zero", luid=0xA1, name="Arc", total="2G", integrated=1)
    for api in "opencl", "vulkan":
        machine.add(api, luid=0xB1, vendor=0x1414, name="Basic Render Driver")
        machine.add(api, luid=0x1_0000_C3F2, vendor=NVIDIA, total="8G")
        machine.add(api, luid=0xA1, vendor=INTEL, total="2G", integrated=1)

    machine.berth("capture", "-o", "capture.json")
    report = machine.json("devices", "--replay", "capture.json")
    assert report == json.loads(on_linux("--json", "--replay", machine.folder / "capture.json"))
    arc, geforce = report["devices"]
    indices = [{view["api"]: view["index"] for view in gpu["apis"]} for gpu in (arc, geforce)]
    assert indices == [
        {"level-zero": 0, "opencl": 2, "vulkan": 2},
        {"cuda": 0, "opencl": 1, "vulkan": 1, "nvml": 0},
    ]
    assert [(gpu["status"], gpu["integrated"], gpu["problems"]) for gpu in (arc, geforce)] == [
        ("usable", True, []),
        ("usable", False, []),
    ]
    assert arc["memory"]["capacity_bytes"] == 2 * GIB + 128 * MIB
    assert arc["memory"]["available_bytes"] == GIB + 128 * MIB
    assert geforce["memory"]["available_bytes"] == 7 * GIB - 460 * MIB
    assert geforce["memory"]["limited_by"] == "budget"
    assert 0 < report["host"]["available_bytes"] <= report["host"]["total_bytes"]


@pytest.mark.parametrize("api", ["cuda", "hip", "level-zero", "opencl", "vulkan"])
def test_twins_are_told_apart_by_luid_alone(machine, api):
    vendor = {"cuda": NVIDIA, "level-zero": INTEL}.get(api, AMD)
    for luid, used in (0x10, "1G"), (0x20, "2G"):
        machine.add("wddm", luid=luid, vendor=vendor, dedicated="8G", dedicated_in_use=used)
    for luid in 0x20, 0x10:
        machine.add(api, luid=luid, vendor=vendor, total="8G", free="8G", arch="gfx1100")
    devices = machine.json("devices", "--api", api)["devices"]
    free = {
        gpu["apis"][0]["index"]: gpu["memory"]["sources"]["wddm"]["free_bytes"] for gpu in devices
    }
    assert free == {0: 6 * GIB, 1: 7 * GIB}


def test_other_programs_count_and_are_named(machine):
    add_radeon(machine, pid=4242)
    (gpu,) = machine.json("devices", "--processes", "--api", "hip")["devices"]
    assert gpu["status"] == "usable"
    assert gpu["memory"]["available_bytes"] == gpu["memory"]["reachable_bytes"] == 6 * GIB
    assert [(each["pid"], each["used_bytes"]) for each in gpu["processes"]] == [(4242, 18 * GIB)]


def test_the_budget_is_the_callers(machine):
    add_radeon(machine, caller_used="20G")
    (gpu,) = machine.json("devices", "--quick")["devices"]
    assert (gpu["memory"]["available_bytes"], gpu["memory"]["limited_by"]) == (3 * GIB, "budget")


def test_a_full_gpu_is_left_alone(machine):
    add_radeon(machine, dedicated_in_use="23.9G", pid=4242)
    (gpu,) = machine.json("devices", "--api", "hip")["devices"]
    assert gpu["status"] == "busy"
    assert "Process 4242" in problem(gpu, "busy")["reason"]
    assert "context" not in machine.calls()


def test_an_apus_heaps_are_added_up(machine):
    machine.add("wddm", luid=1, vendor=AMD, integrated=1, dedicated="96G", shared="1G")
    machine.add("vulkan", luid=1, vendor=AMD, integrated=1, total="32G", budget="30G")
    machine.play("vulkan/0", second_total="64G", second_budget="60G")
    (gpu,) = machine.json("devices", "--api", "vulkan")["devices"]
    assert gpu["memory"]["vulkan_budget_bytes"] == 90 * GIB


def start(machine, *words, **variables):
    return subprocess.Popen(
        ["wine", machine.program, *words],
        env=machine.environment | variables,
        stdout=subprocess.PIPE,
        text=True,
    )


def test_watching_sees_a_change(machine):
    add_radeon(machine)
    with start(machine, "devices", "--quick", "--watch=0.1") as watch:
        try:
            assert any(" 6.0 GiB" in line for line in watch.stdout)
            machine.play("wddm/0", dedicated_in_use="15G")
            assert any(" 9.0 GiB" in line for line in itertools.islice(watch.stdout, 2000))
        finally:
            watch.kill()


@pytest.mark.parametrize(
    ("call", "action", "code", "words"),
    [
        ("load", "segfault", "probe-failed", "nvcuda.dll does not load"),
        ("cuInit", "segfault", "probe-crashed", "crashed while initialising"),
        ("context", "abort", "probe-crashed", "aborted while making a context"),
        ("context", "exit", "probe-crashed", "ended its process"),
        ("launch", "hang", "timeout", "ran out of time while running the test kernel"),
        ("launch", "flood", "timeout", "ran out of time"),
    ],
)
def test_a_broken_runtime_harms_no_other(machine, call, action, code, words):
    add_geforce(machine)
    add_radeon(machine)
    machine.play("cuda", **{call: action})
    timeout = 8 if code == "timeout" else 60
    geforce, radeon = machine.json("devices", "--api", "cuda,hip", "--timeout", timeout)["devices"]
    assert words in problem(geforce, code)["reason"]
    assert (geforce["status"] != "usable", radeon["status"]) == (True, "usable")


@pytest.mark.parametrize("action", ["segfault", "hang"])
def test_broken_counters_leave_the_budget(machine, action):
    add_radeon(machine)
    machine.play("wddm", PdhCollectQueryData=action)
    (gpu,) = machine.json("devices", "--quick", "--timeout", 5)["devices"]
    assert gpu["memory"]["available_bytes"] == 23 * GIB
    assert "lodctr" in problem(gpu, "usage-unknown")["remedy"]


def test_without_dxgi_hips_free_figure_is_not_believed(machine):
    add_radeon(machine)
    machine.play("wddm", CreateDXGIFactory1="segfault")
    report = machine.json("devices", "--api", "hip")
    assert "DXGI crashed" in problem(report["host"], "adapters-unlisted")["reason"]
    (gpu,) = report["devices"]
    assert (gpu["status"], gpu["memory"]["available_bytes"]) == ("usable", None)


def probes_of(machine):
    """Wine's processes are Linux's too, and these have the script's name in their environment."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if b"--berth-probe" in (process / "cmdline").read_bytes() and (
                bytes(machine.script) in (process / "environ").read_bytes()
            ):
                found.append(process.name)
        except OSError:
            continue
    return found


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_hung_probe_dies_with_its_parent(machine):
    add_geforce(machine)
    machine.play("cuda", cuInit="hang")
    with start(machine, "devices", "--api", "cuda", "--timeout", "600") as parent:
        wait_until(lambda: "cuInit" in machine.calls())
        assert probes_of(machine)
        parent.kill()
    wait_until(lambda: not probes_of(machine))


def test_no_driver_is_taken_from_beside_the_user_or_the_program(machine, unpacked):
    """HIP 7 would come first, if it were found."""
    add_radeon(machine)
    copy = shutil.copytree(unpacked, machine.folder / "copy")
    (machine.folder / "bin").mkdir()
    for folder in machine.folder, machine.folder / "bin", copy:
        shutil.copy(WINDOWS / "gcc/tests/windows/sdk/bin/amdhip64_7.dll", folder)
    done = machine.run(copy / "berth.exe", "capture", "--api", "hip", HIP_PATH=".")
    assert json.loads(done.stdout)["facts"]["hip/library"].endswith("system32/amdhip64_6.dll")


def test_a_capture_names_no_folder_of_the_users(machine):
    sdk = machine.folder / "Users" / "Ada King" / "secret"
    shutil.copytree(WINDOWS / "gcc/tests/windows/sdk", sdk)
    text = machine.berth("capture", "--api", "hip", HIP_PATH=f"Z:{sdk}").stdout
    assert json.loads(text)["facts"]["hip/library"].endswith("/bin/amdhip64_7.dll")
    assert not any(word in text for word in ("Ada", "secret", "folder"))


def test_a_capture_of_the_first_release_opens(machine):
    capture = ROOT / "tests/compatibility/0.1.0/capture.json"
    report = machine.json("devices", "--replay", capture)
    assert report["devices"]
    assert report == json.loads(on_linux("--json", "--replay", capture))
