matmul_lib = static_library('halotile_matmul',
  files(
    'local/crew.cpp',
    'local/kernels.cpp',
    'local/method.cpp',
    'local/multiply.cpp',
    'local/pack.cpp',
    'local/passes.cpp',
    'local/sizes.cpp',
    'local/strassen.cpp',
    'local/tiles.cpp',
    'measures.cpp',
    'multiplier.cpp',
    'plan/distribution.cpp',
    'plan/model.cpp',
    'plan/planner.cpp',
    'plan/schedule.cpp',
    'plan/traffic.cpp',
    'run/engine.cpp',
    'run/reflect.cpp',
    'self_check.cpp',
  ),
  # C is fetched for writing: a line that arrives shared with another core stalls the store. Older x86 ignores the hint.
  # Comparisons vectorise only where they may not trap, and Clang warns of each `omp simd` loop that it leaves alone.
  cpp_args: cpp.get_supported_arguments('-mprfchw', '-fno-trapping-math', '-Wno-pass-failed'),
  implicit_include_directories: false,
  dependencies: core_dep)

matmul_dep = declare_dependency(link_with: matmul_lib, dependencies: core_dep)
