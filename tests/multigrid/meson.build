mpi_suites += {
  'multigrid': executable('test_multigrid', files('multigrid_test.cpp'),
    dependencies: [test_dep, laplace_dep], override_options: ['optimization=1']),
}
