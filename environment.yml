# Everything that builds and tests halotile, for users without root. See docs/install.md.
name: halotile
channels:
  - conda-forge
dependencies:
  - c-compiler
  - cxx-compiler
  - meson
  - pkg-config
  - openmpi
  - hdf5=*=mpi_openmpi*
  - fast_float
  - fmt
  - libboost-devel
  - libdeflate
  - libhwloc
  - libhwy
  - libpng
  - libxml2-devel
  - muparser
  - nlohmann_json
  - pugixml
  - zlib
  # Only for the tests and the ScaLAPACK drop-in.
  - cmake
  - doctest
  - openblas
  - scalapack
  - h5netcdf
  - h5py
  - librsvg
  - netcdf4
  - pillow
  - pytest
  - pytest-xdist
  - scipy
  - xarray
