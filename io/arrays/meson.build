# Later versions of HDF5 keep the calls of 1.10 when asked to.
hdf5 = declare_dependency(compile_args: '-DH5_USE_110_API',
  dependencies: dependency('hdf5', language: 'c', include_type: 'system'))
png = dependency('libpng', include_type: 'system')
arrays_libraries = [core_dep, fmt, hdf5, png, dependency('libdeflate', include_type: 'system')]

# Runs for every entry of a file.
entry_sources = files(
  'convert.cpp',
  'deflate.cpp',
  'matrix_market.cpp',
  'matrix_market_reader.cpp',
  'matrix_market_text.cpp',
  'npy.cpp',
)
entries_lib = static_library('halotile_entries', entry_sources,
  dependencies: arrays_libraries,
  implicit_include_directories: false,
  override_options: ['unity=on', 'unity_size=6'])

# Runs once a file or band, so it is built for a quick compilation.
header_sources = files(
  'array_file.cpp',
  'bands.cpp',
  'file.cpp',
  'hdf5.cpp',
  'hdf5_catalogue.cpp',
  'hdf5_source.cpp',
  'netcdf.cpp',
  'npy_header.cpp',
  'png.cpp',
  'source.cpp',
)
arrays_lib = static_library('halotile_arrays', header_sources,
  dependencies: arrays_libraries,
  implicit_include_directories: false,
  override_options: ['optimization=1', 'unity=on', 'unity_size=10'])

arrays_dep = declare_dependency(link_with: [arrays_lib, entries_lib], dependencies: arrays_libraries)
