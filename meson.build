project('halotile', 'c', 'cpp',
  version: '0.1.0',
  meson_version: '>= 0.61',
  default_options: ['buildtype=release', 'cpp_std=c++20', 'warning_level=2'])

cpp = meson.get_compiler('cpp')
add_project_arguments(
  '-DOMPI_SKIP_MPICXX',
  # Results repeat only if the compiler fuses no multiply and add on its own.
  '-ffp-contract=off',
  '-fno-math-errno',
  # Lets position-independent code inline its own functions.
  '-fno-semantic-interposition',
  '-DHALOTILE_VERSION="@0@"'.format(meson.project_version()),
  # Kernels are built for AVX-512, AVX2, Neon and plain C++. Highway's other x86 and SVE targets, of which each release
  # has more, are the bits below Neon's.
  '-DHWY_DISABLED_TARGETS=((HWY_NEON-1)&~(HWY_AVX3|HWY_AVX2))',
  language: 'cpp')

# `omp simd` is only a hint, which clang cannot follow for every reduction.
add_project_arguments(cpp.get_supported_arguments('-Wno-pass-failed'), language: 'cpp')

# Highway compiles its Neon target with AES, and GCC inlines no vector into code that is compiled without, such as
# std::array's. Nothing here uses those instructions, so the program still runs where they are missing.
if host_machine.cpu_family() == 'aarch64' and cpp.get_define('__ARM_FEATURE_CRYPTO') == ''
  add_project_arguments('-march=armv8-a+crypto', language: 'cpp')
endif

# Everything is instrumented, so that the fuzzer sees into the parsers.
if get_option('fuzz')
  add_project_arguments('-fsanitize=fuzzer-no-link', language: 'cpp')
  add_project_link_arguments('-fsanitize=fuzzer-no-link', language: 'cpp')
  fuzz_dep = declare_dependency(link_args: '-fsanitize=fuzzer')
endif

includes = include_directories('.', 'include')
mpi = dependency('mpi', language: 'c', include_type: 'system')
openmp = dependency('openmp', language: 'cpp')
highway = dependency('libhwy')
hwloc = dependency('hwloc')
fmt = dependency('fmt')
fs = import('fs')

subdir('src')
subdir('solvers/laplace')
subdir('solvers/matmul')

halotile_lib = shared_library('halotile',
  link_whole: [core_lib, laplace_lib, matmul_lib],
  dependencies: [mpi, openmp, highway, hwloc, fmt],
  version: meson.project_version(),
  soversion: '0.1',
  install: true)
halotile_dep = declare_dependency(link_with: halotile_lib, include_directories: 'include', dependencies: mpi,
  compile_args: '-DOMPI_SKIP_MPICXX')
subdir('packaging')

scalapack_dep = dependency('scalapack-openmpi', 'scalapack', required: get_option('scalapack'))
if scalapack_dep.found()
  subdir('solvers/scalapack')
endif

with_program = get_option('program').disable_auto_if(meson.is_subproject()).allowed()
if with_program
  subdir('io/job')
  subdir('io/arrays')
  subdir('io/output')
  subdir('io/figure')
  subdir('src/app')
  program = executable('halotile', app_sources, dependencies: app_deps, implicit_include_directories: false,
    install: true)
endif

with_examples = get_option('examples').disable_auto_if(not with_program).allowed()
if with_examples
  subdir('examples')
endif

can_test = with_program and cpp.has_header('doctest/doctest.h') and dependency('openblas', required: false).found()
if get_option('tests').require(can_test, error_message: 'the tests need the program, doctest and OpenBLAS').allowed()
  subdir('tests')
endif
if get_option('fuzz')
  subdir('tests/fuzz')
endif
if get_option('benchmarks')
  subdir('bench')
endif
