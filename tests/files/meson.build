mpi_suites += {
  'files': executable('test_files', files('arrays_test.cpp', 'output_test.cpp', 'text_test.cpp'),
    dependencies: [test_dep, files_dep], override_options: ['optimization=0', 'unity=on']),
}
