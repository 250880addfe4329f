# Runs for every point of a grid or matrix. Comparisons vectorise only where they may not trap.
row_sources = files('bounds.cpp', 'operations.cpp', 'row_evaluator.cpp')
row_lib = static_library('halotile_rows', row_sources,
  dependencies: highway,
  cpp_args: '-fno-trapping-math',
  include_directories: includes,
  implicit_include_directories: false)

# Runs once a job, so it is built for a quick compilation.
job_sources = files(
  'document.cpp',
  'expression.cpp',
  'formulas.cpp',
  'job.cpp',
  'keys.cpp',
  'laplace_job.cpp',
  'matmul_job.cpp',
  'reference.cpp',
  'settings.cpp',
  'spelling.cpp',
  'text.cpp',
  'value.cpp',
)
job_libraries = [
  fmt,
  highway,
  dependency('boost', modules: ['program_options'], include_type: 'system'),
  dependency('muparser', include_type: 'system'),
]
job_lib = static_library('halotile_job', job_sources,
  include_directories: includes,
  implicit_include_directories: false,
  dependencies: job_libraries,
  override_options: ['optimization=1', 'unity=on', 'unity_size=6'])

job_dep = declare_dependency(link_with: [job_lib, row_lib], include_directories: includes, dependencies: job_libraries)
