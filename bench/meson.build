# The programs that scripts/bench times. It builds each when a row first needs it.

native_args = cpp.get_supported_arguments('-O3', '-march=native', '-ffp-contract=fast')
blis_dep = cpp.find_library('blis')
fftw_dep = [cpp.find_library('fftw3_omp'), dependency('fftw3')]
hypre_dep = [cpp.find_library('HYPRE'), declare_dependency(compile_args: '-isystem/usr/include/hypre')]
openblas_dep = dependency('openblas', include_type: 'system')

# Peers are compiled for this very processor. Name: [source, dependencies].
peers = {
  'blis_gemm': ['peers/blas_gemm.cpp', blis_dep],
  'empty_mpi': ['peers/empty_mpi.cpp', mpi],
  'fftw_poisson': ['peers/fftw_poisson.cpp', fftw_dep],
  'hypre_poisson': ['peers/hypre_poisson.cpp', [hypre_dep, mpi]],
  'jacobi_plain': ['peers/jacobi_plain.cpp', []],
  'openblas_gemm': ['peers/blas_gemm.cpp', openblas_dep],
  'pblas_program': ['peers/pblas_program.cpp', [scalapack_dep, mpi]],
  'hardware_limits': ['peers/hardware_limits.cpp', []],
}

# Drivers time the parts of halotile that no job file reaches on its own.
drivers = {
  'collectives': ['drivers/collectives.cpp', core_dep],
  'matmul': ['drivers/matmul.cpp', matmul_dep],
  'matmul_error': ['drivers/matmul_error.cpp', matmul_dep],
}

foreach name, peer : peers
  executable(
    name,
    peer[0],
    cpp_args: native_args,
    include_directories: includes,
    implicit_include_directories: false,
    dependencies: [peer[1], openmp],
    build_by_default: false,
  )
endforeach

foreach name, driver : drivers
  executable(name, driver[0], include_directories: includes, implicit_include_directories: false,
    dependencies: driver[1], build_by_default: false)
endforeach
