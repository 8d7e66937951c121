"""berth fit and berth pick, and what they print for cmd and PowerShell.

cmd is Wine's. PowerShell is the one for Linux, where pwsh is on the path."""

import http.server
import json
import os
import shutil
import subprocess
import threading

import pytest
from conftest import BUILD, ROOT, WINDOWS, on_linux, on_windows

MODEL = ROOT / "tests/compatibility/0.1.0/model.gguf"
SERVER = WINDOWS / "gcc/tests/llama-server.exe"
BUDGET = ["--gpu-free", "8G", "--host-free", "8G"]
TEXTS = [
    "two words",
    "it's ‘curly’ 中文 🙂",
    '{"a": "b\\"} & echo broken',
    "a&b|c<d>e^f(g)",
    'odd " & | < > ^ ( ) %PATH:a=b% \\',
    "x & y",
    "$(exit 3); `n $env:PATH @x,y",
    "100% %PATH% !PATH!",
    "C:\\a folder\\",
    "-x.y:z",
    "",
]
needs_pwsh = pytest.mark.skipif(not shutil.which("pwsh"), reason="it needs PowerShell's pwsh")


def aliases(texts):
    return [word for text in texts for word in ("--alias", text)]


@pytest.fixture
def llama(machine):
    shutil.copy(MODEL, machine.folder / "模型 1.gguf")
    (machine.folder / "my bin").mkdir()
    shutil.copy(SERVER, machine.folder / "my bin")
    return ["my bin\\llama-server", "-m", "模型 1.gguf"]


def test_fit_plans_as_on_linux(machine):
    flags = [MODEL, *BUDGET, "-ot", r"blk\.(0|\d+1)\.ffn_.*=CPU", "--no-check", "--json"]
    flags += ["--host-bandwidth", "50"]
    assert json.loads(machine.berth("fit", *flags).stdout) == json.loads(on_linux("fit", *flags))


def test_run_passes_each_word_on_and_gives_the_status(machine, llama):
    done = machine.berth("fit", *BUDGET, "--run", "--", *llama, *aliases(TEXTS), status=7)
    assert done.stdout.startswith("".join(f"[{word}]" for word in [*llama[1:], *aliases(TEXTS)]))


def test_the_check_shows_the_server_a_file_and_removes_it(machine, llama):
    (temporary,) = (WINDOWS / "prefix/drive_c/users").glob("[!P]*/Temp")
    before = set(temporary.iterdir())
    changed_at = temporary.stat().st_mtime_ns
    flags = ["--gpu-free", "none", "--", *llama]
    done = machine.berth("fit", *flags)
    assert "the stand-in read GGUF" in done.stderr
    assert temporary.stat().st_mtime_ns > changed_at
    assert set(temporary.iterdir()) == before


def test_cmd_reads_each_word_back(machine, llama):
    """Wine's cmd reads its input in a code page, so this leaves out what is not ASCII."""
    words = ["-m", on_windows(MODEL), *aliases(text for text in TEXTS if text.isascii())]
    flags = [*BUDGET, "--no-check", "--shell", "cmd", "--", llama[0]]
    line = machine.berth("fit", *flags, *words).stdout
    done = machine.run("cmd", given=f"{line}exit 0\n".encode())
    assert "".join(f"[{word}]" for word in words) in done.stdout
    assert "use --run" in machine.berth("fit", *flags, *words, *aliases(["a\nb"]), status=2).stderr


def powershell(script, **variables):
    words = ["pwsh", "-NoProfile", "-Command", script]
    environment = os.environ | {"POWERSHELL_TELEMETRY_OPTOUT": "1"} | variables
    return subprocess.run(words, env=environment, capture_output=True, text=True, check=False)


@needs_pwsh
def test_powershell_reads_each_word_back(machine, tmp_path):
    server = tmp_path / "llama-server '1'"
    server.write_text("#!/bin/sh\nprintf '[%s]' \"$@\"\n")
    server.chmod(0o755)
    words = ["-m", str(MODEL), *aliases([*TEXTS, 'a\nb $x `y` "z"'])]
    line = machine.berth("fit", *BUDGET, "--no-check", "--", server, *words).stdout
    assert line.isascii()
    assert powershell(line).stdout.startswith("".join(f"[{word}]" for word in words))
    assert (
        "need PowerShell 7.3"
        in powershell(f"$PSNativeCommandArgumentPassing = 'Legacy'; {line}").stderr
    )

    fit = f"& '{BUILD}/berth' fit '{MODEL}' --shell powershell {' '.join(BUDGET)}"
    arguments = json.loads(on_linux("fit", MODEL, *BUDGET, "--json"))["args"]
    assert powershell(f"& $env:S ({fit})", S=str(server)).stdout == "".join(
        f"[{w}]" for w in arguments
    )


@pytest.fixture
def radeons(machine):
    """HIP numbers them in another order than the bus."""
    machine.add("wddm", luid=1, vendor=0x1002, pci="0:03:00", dedicated="24G")
    machine.add("wddm", luid=2, vendor=0x1002, pci="0:09:00", dedicated="8G")
    for luid in 2, 1:
        machine.add("hip", luid=luid, arch="gfx1100", total="24G", free="24G")
    machine.berth("capture", "-o", "machine.json", "--api", "hip")
    return ["pick", "--replay", machine.folder / "machine.json"]


def test_pick_prints_for_each_shell(machine, radeons):
    assert machine.berth(*radeons).stdout == "$env:HIP_VISIBLE_DEVICES = '1'\n"
    assert on_linux(*radeons) == "export HIP_VISIBLE_DEVICES=1\n"
    assert "Only HIP can say" in machine.berth("pick", "--quick", status=1).stderr

    # Wine's for /f cannot run what it reads, so the lines go into the script itself.
    for need, status, shown in ("12G", 0, "chose 1"), ("99G", 1, ""):
        lines = machine.berth(*radeons, "--shell", "cmd", "--need", need, status=status).stdout
        script = f"@echo off\n{lines}echo chose %HIP_VISIBLE_DEVICES%\n"
        (machine.folder / "a.bat").write_text(script)
        assert machine.run("cmd", "/c", "a.bat", status=status).stdout.strip() == shown


@needs_pwsh
def test_a_failed_pick_ends_a_powershell_script(radeons):
    for need, shown in ("12G", "chose 1\n"), ("99G", ""):
        pick = f"& '{BUILD}/berth' pick --replay '{radeons[-1]}' --shell powershell --need {need}"
        script = f'({pick}) | Invoke-Expression; "chose $env:HIP_VISIBLE_DEVICES"'
        assert powershell(script).stdout == shown


class Ranges(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        whole = MODEL.read_bytes()
        first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
        part = whole[first : last + 1]
        self.send_response(206)
        self.send_header("Content-Range", f"bytes {first}-{first + len(part) - 1}/{len(whole)}")
        self.send_header("Content-Length", str(len(part)))
        self.end_headers()
        self.wfile.write(part)


def test_the_zips_libcurl_reads_a_header(machine):
    with http.server.HTTPServer(("127.0.0.1", 0), Ranges) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/model.gguf"
        remote = machine.json("fit", url, *BUDGET, no_proxy="*")
        server.shutdown()
    assert remote["args"] == machine.json("fit", MODEL, *BUDGET)["args"]
