test('job',
  executable('test_job', files('expression_test.cpp', 'job_test.cpp', 'resources_test.cpp'),
    dependencies: [test_dep, app_deps], override_options: ['optimization=0']),
  suite: 'job')
