pugixml = dependency('pugixml', include_type: 'system')
figure_lib = static_library('halotile_figure',
  files('colour.cpp', 'figure.cpp', 'lines.cpp', 'panel.cpp', 'picture.cpp', 'scale.cpp', 'xml.cpp'),
  dependencies: [core_dep, fmt, png, pugixml],
  implicit_include_directories: false,
  override_options: ['optimization=2', 'unity=on', 'unity_size=7'])

files_dep = declare_dependency(link_with: [output_lib, figure_lib], dependencies: [arrays_dep, pugixml])
