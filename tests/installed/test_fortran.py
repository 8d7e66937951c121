"""The Fortran module mirrors the headers by hand, so each field and enumerator is compared."""

import re

import pytest
from conftest import GFORTRAN, LINK, ROOT

MODULES = sorted(ROOT.glob("bindings/fortran/*.f90"))
SOURCE = re.sub(r"!.*|&\n", "", "".join(path.read_text() for path in MODULES))
LEFT_OUT = {
    *("berth_set_allocator", "berth_get_allocator", "berth_probe_main", "berth_opencl_array"),
    *("berth_set_log", "berth_get_log", "BERTH_LOG_WARNING", "BERTH_LOG_DETAIL", "berth_progress"),
}


def names_in(declarations):
    items = ",".join(re.findall(r":: (.*)", declarations)).split(",")
    return [re.match(r"\s*(\w+)", item)[1] for item in items]


def test_offsets_and_enumerators_are_the_headers(shell, tmp_path):
    types = re.findall(r"type, bind\(c\) :: (berth_\w+)\n(.*?)end type", SOURCE, re.DOTALL)
    pairs = [(name, name) for name in names_in("\n".join(re.findall("enumerator .*", SOURCE)))]
    for api in ("CUDA", "HIP", "LEVEL_ZERO", "OPENCL", "VULKAN", "NVML"):
        pairs[pairs.index((f"BERTH_{api}",) * 2)] = f"BERTH_{api} + 1", f"BERTH_{api}"
    for name, body in types:
        pairs.append((f"sizeof({name})", f"c_sizeof(a_{name})"))
        pairs += [
            (f"offsetof({name}, {field})", f"loc(a_{name}%{field}) - loc(a_{name})")
            for field in names_in(body)
        ]
    (tmp_path / "main.c").write_text(
        "".join(f"#include <{h}.h>\n" for h in ("berth/devices", "berth/sparse", "stdio"))
        + "int main(void) {\n"
        + "".join(f'printf("{c} %d\\n", (int)({c}));\n' for c, _ in pairs)
        + "}\n"
    )
    (tmp_path / "main.f90").write_text(
        "use berth_devices\nuse berth_sparse\nimplicit none\n"
        + "".join(f"type({name}) :: a_{name}\n" for name, _ in types)
        + "".join(f"print '(a, i0)', '{c} ', {fortran}\n" for c, fortran in pairs)
        + "end\n"
    )
    in_fortran = shell(f"{GFORTRAN} -ffree-line-length-none main.f90 {LINK}; ./a.out")
    assert in_fortran == shell(f"cc main.c {LINK}; ./a.out")
    assert len(pairs) > 150


def test_no_name_of_the_headers_is_missing():
    names = set()
    for header in ("berth.h", "devices.h", "sparse.h"):
        text = re.sub(r"(?s)/\*.*?\*/", "", (ROOT / "include" / "berth" / header).read_text())
        names |= set(re.findall(r"\b(berth_\w+)\(", text))
        names |= set(re.findall(r"BERTH_\w+", "".join(re.findall(r"enum {[^}(]*}", text))))
        names |= set(re.findall(r"X\((\w+)\)", text))
    assert names - set(re.findall(r"\w+", SOURCE)) == LEFT_OUT


@pytest.mark.parametrize("integers", ["", "-fdefault-integer-8"], ids=["32 bits", "64 bits"])
def test_each_call(shell, integers):
    strict = "-std=f2018 -O2 -Wall -Wextra -Werror -fcheck=all"
    shell(f'{GFORTRAN} {strict} {integers} "$ROOT/tests/installed/client/client.f90" {LINK}')
    assert shell("./a.out") == "Stand-in is usable\nBERTH_WRONG_SIZE\n"
    assert "Stand-in" in shell("berth devices --replay capture.json")
