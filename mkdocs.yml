# scripts/manual gathers the pages, and builds the site from this file.
site_name: Berth
docs_dir: build/manual/source
site_dir: build/manual/site

theme:
  name: material
  font: false # so that the site fetches nothing
  features: [navigation.tabs, navigation.sections, navigation.footer, content.code.copy, search.highlight]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true}

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Home:
      - Berth: README.md
      - Contents: docs/README.md
      - Changelog: CHANGELOG.md
  - Tutorials:
      - Install Berth: docs/tutorials/install.md
      - A first solve: docs/tutorials/first-solve.md
      - Refactoring in a loop: docs/tutorials/refactoring.md
      - Solving on a GPU: docs/tutorials/gpu.md
      - Checking a machine: docs/tutorials/machine.md
      - Fitting a language model: docs/tutorials/model.md
  - Guides:
      - Solving:
          - The solver: docs/guides/solver.md
          - Choosing a method: docs/guides/methods.md
          - Accuracy and singular systems: docs/guides/accuracy.md
          - Many right-hand sides and batches: docs/guides/batches.md
          - Least squares: docs/guides/least-squares.md
          - Iterative methods: docs/guides/iterative.md
          - Scalar types: docs/guides/types.md
          - More from a factor: docs/guides/factors.md
          - Choosing an ordering: docs/guides/ordering.md
          - Cone programs: docs/guides/conic.md
      - Running:
          - Building and linking: docs/guides/install.md
          - Windows: docs/guides/windows.md
          - The solver's device and memory: docs/guides/placement.md
          - GPU back ends: docs/guides/gpus.md
          - Threads and fork: docs/guides/threads.md
          - MPI: docs/guides/mpi.md
          - Troubleshooting: docs/guides/troubleshooting.md
      - Languages and other programs:
          - Python: docs/guides/python.md
          - Coming from other solvers: docs/guides/migrating.md
          - Vendor routines: docs/guides/vendor-routines.md
          - PyTorch and JAX: docs/guides/gradients.md
          - Eigen: docs/guides/eigen.md
          - Ipopt: docs/guides/ipopt.md
          - SCS: docs/guides/scs.md
      - Devices and models:
          - Devices: docs/guides/devices.md
          - Fitting a model: docs/guides/fit.md
          - A plan's figures: docs/guides/fit-figures.md
  - Reference:
      - 'C: statuses and errors': docs/reference/c-berth.md
      - 'C: the sparse solver': docs/reference/c-sparse.md
      - 'C: the conic solver': docs/reference/c-conic.md
      - 'C: discovery': docs/reference/c-devices.md
      - 'C: fitting a model': docs/reference/c-fit.md
      - The solver's options: docs/reference/options.md
      - Python: docs/reference/python.md
      - Fortran: docs/reference/fortran.md
      - Commands: docs/reference/commands.md
      - JSON reports: docs/reference/json.md
      - Environment variables: docs/reference/environment.md
      - File formats and limits: docs/reference/files.md
      - Problem codes: docs/reference/problems.md
      - What has run where: docs/reference/support.md
      - Compatibility: docs/reference/compatibility.md
  - Algorithms:
      - Orderings and analysis: docs/algorithms/orderings.md
      - Factorisations: docs/algorithms/factorisations.md
      - Pivoting: docs/algorithms/pivoting.md
      - Refinement: docs/algorithms/refinement.md
      - Krylov methods: docs/algorithms/krylov.md
      - The conic solver: docs/algorithms/conic.md
      - Glossary: docs/algorithms/glossary.md
      - Bibliography: docs/algorithms/bibliography.md
  - Performance: docs/performance.md
  - Internals:
      - Contributing: CONTRIBUTING.md
      - Architecture: docs/internals/architecture.md
      - Testing: docs/internals/testing.md
      - Releasing: docs/internals/releasing.md
