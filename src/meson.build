core_lib = static_library('halotile_core',
  files(
    'array/copy.cpp',
    'array/exchange.cpp',
    'array/redistribute.cpp',
    'array/storage.cpp',
    'comm/context.cpp',
    'comm/exact_sum.cpp',
    'comm/memory.cpp',
    'comm/messages.cpp',
    'comm/profile.cpp',
    'comm/simd.cpp',
    'comm/topology.cpp',
    'comm/window.cpp',
    'layout/axis_split.cpp',
    'layout/layout.cpp',
    'layout/transfer_plan.cpp',
  ),
  include_directories: includes,
  implicit_include_directories: false,
  dependencies: [mpi, openmp, highway, hwloc])

core_dep = declare_dependency(link_with: core_lib, include_directories: includes, dependencies: [mpi, openmp, highway])
