test_main = static_library('test_main', 'support/main.cpp', dependencies: core_dep, override_options: ['optimization=0'])
test_dep = declare_dependency(link_with: test_main, dependencies: core_dep)

# Each folder adds its doctest executables: mpi_suites += {'name': executable}.
mpi_suites = {}
foreach folder : ['core', 'laplace', 'matmul', 'job', 'files', 'e2e']
  if fs.exists(folder / 'meson.build')
    subdir(folder)
  endif
endforeach

mpiexec = find_program('mpiexec')
foreach name, suite : mpi_suites
  foreach ranks : [1, 2, 3, 4, 6, 8, 9]
    test('@0@ on @1@'.format(name, ranks), mpiexec, args: ['--oversubscribe', '-n', ranks.to_string(), suite],
      suite: name, timeout: 120, is_parallel: false)
  endforeach
endforeach
