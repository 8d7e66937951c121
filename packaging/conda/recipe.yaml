# rattler-build build --recipe packaging/conda --channel conda-forge --output-dir FOLDER
#
# It makes one package, with the C libraries, the command and the Python package. To do without
# level-zero-devel, set LEVEL_ZERO_HEADERS to a folder of its headers, such as
# /usr/include/level_zero.
context:
  version: 0.2.0
  level_zero_headers: ${{ env.get("LEVEL_ZERO_HEADERS", default="") }}

package:
  name: berth
  version: ${{ version }}

source:
  path: ../..

build:
  script:
    file: build.sh
    env:
      LEVEL_ZERO_HEADERS: ${{ level_zero_headers }}

requirements:
  build:
    - ${{ compiler("c") }}
    - ${{ stdlib("c") }}
    - clang-19
    - cmake
    - glslang
    - ninja
    - pkg-config
    - spirv-tools
  host:
    - jansson
    - libdrm
    - libvulkan-headers
    - opencl-headers
    - pip
    - python
    - scikit-build-core
    - zlib
    - if: level_zero_headers == ""
      then: level-zero-devel
  run:
    - numpy >=1.24
    - python
    - scipy >=1.10
  ignore_run_exports:
    from_package: [libdrm, level-zero-devel]

tests:
  - package_contents:
      include: [berth/sparse.h]
      lib: [berth-sparse]
  - script:
      - berth --version | grep 'sm_50 sm_80 sm_90$'
      - berth devices
      - python -c "import berth.scipy; assert berth.scipy.spsolve([[2.0]], [4.0]) == 2"

about:
  license: MIT
  license_file: LICENSE
  summary: Find the GPUs that work, plan what fits, and solve sparse systems on them
