test('job',
  executable('test_job', files('expression_test.cpp', 'job_test.cpp'),
    dependencies: [test_dep, job_dep], override_options: ['optimization=0']),
  suite: 'job')
