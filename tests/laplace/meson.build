mpi_suites += {
  'laplace': executable('test_laplace', files('layout_test.cpp', 'solver_test.cpp'),
    dependencies: [test_dep, laplace_dep], override_options: ['optimization=0', 'unity=on']),
}
