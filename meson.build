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
  # Kernels are built for AVX-512, AVX2, Neon and plain C++.
  '-DHWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)',
  language: 'cpp')

includes = include_directories('.', 'include')
mpi = dependency('mpi', language: 'c', include_type: 'system')
openmp = dependency('openmp', language: 'cpp')
highway = dependency('libhwy')
hwloc = dependency('hwloc')
fmt = dependency('fmt')

subdir('src')
fs = import('fs')
foreach folder : ['solvers/laplace', 'solvers/matmul', 'io/job', 'io/arrays', 'io/output', 'io/figure', 'src/app']
  if fs.exists(folder / 'meson.build')
    subdir(folder)
  endif
endforeach
if is_variable('app_sources')
  program = executable('halotile', app_sources, dependencies: app_deps, implicit_include_directories: false, install: true)
endif

test_tools_found = cpp.has_header('doctest/doctest.h') and dependency('openblas', required: false).found()
if get_option('tests').disable_auto_if(meson.is_subproject()).require(test_tools_found,
    error_message: 'the tests need doctest and OpenBLAS').allowed()
  subdir('tests')
endif
if get_option('benchmarks')
  subdir('bench')
endif
