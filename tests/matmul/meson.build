mpi_suites += {
  'matmul': executable('test_matmul', files('plan_test.cpp', 'product_test.cpp', 'special_values_test.cpp', 'trial.cpp'),
    dependencies: [test_dep, matmul_dep, dependency('openblas', include_type: 'system')],
    override_options: ['optimization=0', 'unity=on']),
}

# The end-to-end tests preload it.
noisy_network = shared_module('noisy_network', 'noisy_network.cpp', name_prefix: '', dependencies: mpi,
  override_options: ['b_sanitize=none'])
