# How other programs find the library: as a meson subproject, through pkg-config and through CMake.

meson.override_dependency('halotile', halotile_dep)

install_subdir(meson.project_source_root() / 'include' / 'halotile', install_dir: get_option('includedir'))

import('pkgconfig').generate(
  name: 'halotile',
  description: 'Distributed Laplace solvers and matrix products on MPI and OpenMP (needs C++20)',
  libraries: ['-L${libdir}', '-lhalotile', mpi],
  extra_cflags: '-DOMPI_SKIP_MPICXX')

cmake = import('cmake')
cmake.write_basic_package_version_file(name: 'halotile', version: meson.project_version(),
  compatibility: 'SameMinorVersion')
cmake.configure_package_config_file(name: 'halotile', input: 'halotileConfig.cmake.in',
  configuration: configuration_data({
    'INCLUDEDIR': get_option('includedir'),
    'LIBDIR': get_option('libdir'),
    'LIBRARY': fs.name(halotile_lib.full_path()),
  }))
