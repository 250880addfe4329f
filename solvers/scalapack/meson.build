scalapack_lib = shared_library('halotile_scalapack',
  files('call.cpp', 'descriptor.cpp', 'grid_state.cpp', 'pgemm.cpp'),
  include_directories: includes,
  implicit_include_directories: false,
  dependencies: [halotile_dep, scalapack_dep, cpp.find_library('dl')],
  gnu_symbol_visibility: 'inlineshidden',
  install: true,
  install_rpath: '$ORIGIN')
