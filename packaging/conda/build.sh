#!/usr/bin/env bash
set -euo pipefail

if [ -n "${LEVEL_ZERO_HEADERS:-}" ]; then
    mkdir headers
    cp -r "$LEVEL_ZERO_HEADERS" headers/level_zero
    export CFLAGS="$CFLAGS -isystem $PWD/headers"
fi

# The C libraries reuse the objects of pip's build. Their command then replaces its launcher.
"$PYTHON" -m pip install --no-deps --no-build-isolation . -Cbuild-dir=objects
cmake -S . -B objects -USKBUILD -DBERTH_PYTHON=OFF -DCMAKE_INSTALL_PREFIX="$PREFIX" \
    -DCMAKE_INSTALL_LIBDIR=lib
cmake --build objects --parallel "$CPU_COUNT"
rm "$PREFIX/bin/berth"
cmake --install objects
