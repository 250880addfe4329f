# Generates matrices, so it is optimised in full. Comparisons vectorise only where they may not trap.
operand_lib = static_library('halotile_operand', 'entry_loops.cpp', 'operand.cpp',
  dependencies: [core_dep, fmt, highway],
  cpp_args: '-fno-trapping-math',
  implicit_include_directories: false)

# Runs once a job, so it is built for a quick compilation.
app_libraries = [core_dep, job_dep, dependency('nlohmann_json', include_type: 'system'), dependency('threads')]
app_lib = static_library('halotile_app',
  files(
    'command_line.cpp',
    'console.cpp',
    'forecast.cpp',
    'hints.cpp',
    'laplace_fields.cpp',
    'laplace_functions.cpp',
    'laplace_problem.cpp',
    'laplace_run.cpp',
    'laplace_trial.cpp',
    'matmul_problem.cpp',
    'matmul_run.cpp',
    'mpi_session.cpp',
    'resources.cpp',
    'run.cpp',
    'signals.cpp',
    'summary_json.cpp',
    'summary_text.cpp',
    'units.cpp',
  ),
  dependencies: app_libraries,
  implicit_include_directories: false,
  override_options: ['optimization=1', 'unity=on', 'unity_size=9'])

app_dep = declare_dependency(link_with: [app_lib, operand_lib], dependencies: app_libraries)
app_sources = files('main.cpp')
app_deps = [app_dep, laplace_dep, matmul_dep, files_dep]
