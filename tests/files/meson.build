# The end-to-end tests preload it.
faults = shared_module('faults', 'faults.cpp', name_prefix: '', dependencies: cpp.find_library('dl', required: false),
  override_options: ['b_sanitize=none', 'b_lundef=false'])

mpi_suites += {
  'files': executable('test_files', files('arrays_test.cpp', 'large_test.cpp', 'output_test.cpp', 'text_test.cpp'),
    dependencies: [test_dep, files_dep], link_depends: faults, override_options: ['optimization=0', 'unity=on']),
}
