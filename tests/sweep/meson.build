mpi_suites += {
  'sweep': executable('test_sweep', files('jacobi_test.cpp', 'plain_problem.cpp', 'sweeper_test.cpp', 'tiling_test.cpp'),
    dependencies: [test_dep, laplace_dep], override_options: ['optimization=1']),
}
