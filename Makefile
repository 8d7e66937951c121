# A thin layer over CMake. CMAKE_OPTIONS goes to its configure step.
MAKEFLAGS += --no-print-directory
PREFIX ?= /usr/local
JOBS ?= $(shell nproc)

.PHONY: all demo test quick-test install deb windows windows-test clean

all:
	cmake -S . -B build $(CMAKE_OPTIONS)
	cmake --build build -j $(JOBS)

# CMake would keep an older clang that it had found before the setup.
demo:
	scripts/setup build
	$(MAKE) all CMAKE_OPTIONS="-UBERTH_CLANG $(CMAKE_OPTIONS)"
	build/berth --version
	build/berth devices
	build/make-kkt 183 > build/demo.mtx
	build/berth solve build/demo.mtx

# Several tests only wait for a deadline, so one more runs than there are cores.
# PoCL takes minutes to compile the kernels, so tests with a cache of their own share this one.
test: export POCL_CACHE_DIR ?= $(CURDIR)/build/cache/pocl
test: export XDG_CACHE_HOME = $(CURDIR)/build/cache
test:
	scripts/setup build test
	$(MAKE) all CMAKE_OPTIONS="-DBERTH_TESTS=ON $(CMAKE_OPTIONS)"
	ctest --test-dir build -j $$(($(JOBS) + 1)) --output-on-failure

# After `make test`: the tests that compile no kernels and wait for no deadline.
SLOW = opencl|oclgrind|hip|kernels-|small-card|^gpu|without-doubles|faults|soak|broken|mpi|remote|python
quick-test: export XDG_CACHE_HOME = $(CURDIR)/build/cache
quick-test:
	cmake --build build -j $(JOBS)
	ctest --test-dir build -j $$(($(JOBS) + 1)) --output-on-failure -E '$(SLOW)'

# Only bash expands the tilde of PREFIX=~/DIR by itself.
install:
	cmake -S . -B build $(CMAKE_OPTIONS) \
	    -DCMAKE_INSTALL_PREFIX="$$(realpath -ms -- "$(patsubst ~/%,$(HOME)/%,$(PREFIX))")"
	cmake --build build -j $(JOBS)
	cmake --install build

deb: all
	cd build && cpack

windows:
	packaging/make-windows $(CMAKE_OPTIONS)

windows-test:
	scripts/windows-test all

clean:
	rm -rf build
