# A thin layer over CMake. CMAKE_OPTIONS goes to its configure step.
MAKEFLAGS += --no-print-directory
PREFIX ?= /usr/local
JOBS ?= $(shell nproc)

.PHONY: all demo test install clean

all:
	cmake -S . -B build $(CMAKE_OPTIONS)
	cmake --build build -j $(JOBS)

demo:
	scripts/setup build
	$(MAKE) all
	build/berth devices
	build/make-kkt 183 > build/demo.mtx
	build/berth solve build/demo.mtx

test:
	scripts/setup build test
	$(MAKE) all CMAKE_OPTIONS="-DBERTH_TESTS=ON $(CMAKE_OPTIONS)"
	ctest --test-dir build -j $(JOBS) --output-on-failure

install:
	$(MAKE) all CMAKE_OPTIONS="-DCMAKE_INSTALL_PREFIX=$(abspath $(PREFIX)) $(CMAKE_OPTIONS)"
	cmake --install build

clean:
	rm -rf build
