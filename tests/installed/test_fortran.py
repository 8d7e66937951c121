"""The Fortran module mirrors the headers by hand, so each field and enumerator is compared."""

import re
from pathlib import Path

FOLDER = Path(__file__).resolve().parents[2] / "bindings" / "fortran"
MODULES = [FOLDER / "berth.f90", FOLDER / "berth_sparse.f90"]
SOURCE = re.sub(r"!.*|&\n", "", "".join(path.read_text() for path in MODULES))


def names_in(declarations):
    items = ",".join(re.findall(r":: (.*)", declarations)).split(",")
    return [re.match(r"\s*(\w+)", item)[1] for item in items]


def test_offsets_and_enumerators_are_the_headers(shell, tmp_path):
    types = re.findall(r"type, bind\(c\) :: (berth_\w+)\n(.*?)end type", SOURCE, re.DOTALL)
    pairs = [(name, name) for name in names_in("\n".join(re.findall("enumerator .*", SOURCE)))]
    for api in ("CUDA", "HIP", "LEVEL_ZERO", "OPENCL", "VULKAN", "NVML"):
        pairs[pairs.index((f"BERTH_{api}",) * 2)] = f"BERTH_{api} + 1", f"BERTH_{api}"
    for name, body in types:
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
    flags = '$(pkg-config --cflags --libs berth-sparse) -Wl,-rpath,"$PREFIX/lib"'
    modules = " ".join(f"'{path}'" for path in MODULES)
    in_fortran = shell(f"gfortran -ffree-line-length-none {modules} main.f90 {flags}; ./a.out")
    assert in_fortran == shell(f"cc main.c {flags}; ./a.out")
    assert len(pairs) > 150
