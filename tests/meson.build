test_main = static_library('test_main', 'support/main.cpp', dependencies: core_dep, override_options: ['optimization=0'])
test_dep = declare_dependency(link_with: test_main, dependencies: core_dep)

mpiexec = find_program('mpiexec')
# The tests run more ranks than there are cores, so no rank or thread may spin while it waits.
test_env = {
  'MPIEXEC': mpiexec.full_path(),
  'OMPI_ALLOW_RUN_AS_ROOT': '1',
  'OMPI_ALLOW_RUN_AS_ROOT_CONFIRM': '1',
  'OMPI_MCA_mpi_yield_when_idle': '1',
  'OMPI_MCA_pml': 'ob1',
  'OMP_WAIT_POLICY': 'passive',
}

# Two launchers that start together would race for one session folder, so each test has its own in here.
sessions = meson.current_build_dir() / 'sessions'

# Each folder adds its doctest executables: mpi_suites += {'name': executable}.
mpi_suites = {}
foreach folder : ['core', 'collectives', 'sweep', 'multigrid', 'laplace', 'matmul', 'job', 'files']
  subdir(folder)
endforeach

foreach name, suite : mpi_suites
  foreach ranks : [1, 2, 3, 4, 6, 8, 9]
    test('@0@ on @1@'.format(name, ranks), mpiexec,
      args: ['--oversubscribe', '--bind-to', 'none', '-n', ranks.to_string(), suite],
      env: test_env + {'OMPI_MCA_orte_tmpdir_base': sessions / name + ranks.to_string()},
      # The sanitizers leave out 'other-ranks'.
      suite: ranks == 4 ? name : [name, 'other-ranks'],
      timeout: 300)
  endforeach
endforeach

# The modules belong to the Python that runs meson, or else to the system's; neither need be the first on the PATH.
python_modules = ['pytest', 'xdist', 'h5py']
python = import('python').find_installation(modules: python_modules, required: false)
if not python.found()
  python = import('python').find_installation('/usr/bin/python3', modules: python_modules, required: get_option('tests'))
endif
if not python.found()
  warning('Without pytest, pytest-xdist and h5py, only the C++ tests run.')
  subdir_done()
endif
pytest_args = ['-m', 'pytest', '-q', '-p', 'no:cacheprovider']
here = meson.current_source_dir()

test('dependency direction', python, args: pytest_args + [here / 'structure'], suite: 'structure')

test('end to end', python, args: pytest_args + ['--numprocesses=auto', '--maxprocesses=8', here / 'e2e'],
  env: test_env + {'HALOTILE': program.full_path()},
  depends: [program, faults, noisy_network], suite: 'e2e', timeout: 1200, is_parallel: false)

if with_examples
  test('examples and installation', python, args: pytest_args + [here / 'library'],
    env: test_env + {'HALOTILE_BUILD': meson.project_build_root(), 'OMPI_MCA_orte_tmpdir_base': sessions / 'library'},
    depends: examples + [program] + get_variable('scalapack_lib', []), suite: 'library', timeout: 600, priority: 1)
endif
if scalapack_dep.found()
  subdir('scalapack')
endif
