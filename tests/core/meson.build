mpi_suites += {
  'core': executable('test_core', files('comm_test.cpp', 'exchange_test.cpp', 'layout_test.cpp'),
    dependencies: test_dep, override_options: ['optimization=0']),
}
