output_lib = static_library('halotile_output',
  files(
    'array_writer.cpp',
    'checkpoint.cpp',
    'destination.cpp',
    'output_files.cpp',
    'staging.cpp',
    'structure.cpp',
    'trace.cpp',
    'xdmf.cpp',
  ),
  dependencies: arrays_dep,
  implicit_include_directories: false,
  override_options: ['optimization=1', 'unity=on', 'unity_size=8'])
