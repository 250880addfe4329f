mpi_suites += {
  'collectives': executable('test_collectives', files('remote_access_test.cpp', 'route_test.cpp', 'sum_test.cpp'),
    dependencies: test_dep, override_options: ['optimization=0']),
}
