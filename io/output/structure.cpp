#include "io/output/structure.hpp"

#include <fmt/format.h>
#include <hdf5_hl.h>

#include <cmath>
#include <map>

#include "io/arrays/bands.hpp"
#include "io/arrays/convert.hpp"
#include "io/arrays/hdf5.hpp"

namespace halotile::io {
namespace {

constexpr unsigned kInOrder = H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED;
constexpr std::array kNodeAxes{"x", "y", "z"};

/// netCDF needs the order of creation. Without times, equal runs give equal bytes.
Handle creation_list(hid_t kind) {
  Handle list(H5Pcreate(kind));
  checked(H5Pset_attr_creation_order(list, kInOrder));
  checked(H5Pset_obj_track_times(list, false));
  if (kind != H5P_DATASET_CREATE) checked(H5Pset_link_creation_order(list, kInOrder));
  return list;
}

void set_attribute(hid_t object, const std::string& name, hid_t type, const void* value) {
  const Handle scalar(H5Screate(H5S_SCALAR));
  checked(H5Awrite(Handle(H5Acreate2(object, name.c_str(), type, scalar, H5P_DEFAULT, H5P_DEFAULT)), type, value));
}

template <class T>
void set_number(hid_t object, const std::string& name, T value) {
  set_attribute(object, name, native_type(number_type_of<T>()), &value);
}

void set_text(hid_t object, const char* name, const std::string& text) {
  if (text.empty()) return;
  const Handle type(H5Tcopy(H5T_C_S1));
  checked(H5Tset_size(type, H5T_VARIABLE));
  checked(H5Tset_cset(type, H5T_CSET_UTF8));
  const char* characters = text.c_str();
  set_attribute(object, name, type, &characters);
}

Handle create_dataset(hid_t parent, const std::string& name, hid_t type, const std::vector<hsize_t>& extents,
                      hid_t creation = creation_list(H5P_DATASET_CREATE)) {
  return Handle(H5Dcreate2(parent, name.c_str(), type, simple_space(extents), H5P_DEFAULT, creation, H5P_DEFAULT));
}

Handle create_group(hid_t parent, const char* name) {
  return Handle(H5Gcreate2(parent, name, H5P_DEFAULT, creation_list(H5P_GROUP_CREATE), H5P_DEFAULT));
}

template <class T>
Handle write_vector(hid_t parent, const std::string& name, const std::vector<T>& values) {
  const Handle type = native_type(number_type_of<T>());
  Handle dataset = create_dataset(parent, name, type, {values.size()});
  if (!values.empty()) checked(H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data()));
  return dataset;
}

Handle create_file(const std::filesystem::path& path) {
  constexpr hsize_t kLargeObject = 256 << 10;
  constexpr hsize_t kPage = 4 << 10;
  const Handle access = serial_access();
  checked(H5Pset_alignment(access, kLargeObject, kPage));
  return Handle(H5Fcreate(path.c_str(), H5F_ACC_TRUNC, creation_list(H5P_FILE_CREATE), access));
}

class Structure {
 public:
  /// The dimensions of an array, x first.
  using Dimensions = std::vector<Handle>;

  Structure(hid_t file, int compress) : file_(file), compress_(compress) {}

  void add_record(const Record& record, bool finished) const {
    set_number(file_, "format_version", std::int32_t{kFormatVersion});
    set_text(file_, "halotile_version", HALOTILE_VERSION);
    set_number(file_, "finished", std::int32_t{finished ? 1 : 0});
    set_text(file_, "job", record.job);
    const Handle results = create_group(file_, "results");
    for (const auto& [name, value] : record.results) set_number(results, name, value);
  }

  void add_history(const History& history) const {
    const Handle group = create_group(file_, "history");
    const Handle iteration = write_vector(group, "iteration", history.iterations);
    const Handle measure = write_vector(group, "measure", history.measures);
    checked(H5DSset_scale(iteration, "iteration"));
    checked(H5DSattach_scale(measure, iteration, 0));
    checked(H5DSattach_scale(write_vector(group, "guessed", history.guessed), iteration, 0));
    set_text(measure, "long_name", history.measure_name);
  }

  [[nodiscard]] Handle add_coordinate(const std::string& name, const std::vector<double>& values,
                                      const std::string& unit) const {
    Handle scale = write_vector(file_, name, values);
    checked(H5DSset_scale(scale, name.c_str()));
    set_text(scale, "units", unit);
    return scale;
  }

  /// A dimension without coordinates, in netCDF's own spelling. It takes no space.
  [[nodiscard]] Handle add_dimension(const std::string& name, Index extent) const {
    Handle scale = create_dataset(file_, name, H5T_IEEE_F32BE, {static_cast<hsize_t>(extent)});
    checked(H5DSset_scale(scale,
                          fmt::format("This is a netCDF dimension but not a netCDF variable.{:10}", extent).c_str()));
    return scale;
  }

  Handle add_array(const std::string& name, NumberType type, const Dimensions& dimensions) {
    Point shape{1, 1, 1};
    for (std::size_t a = 0; a < dimensions.size(); ++a) shape[a] = static_cast<Index>(extents_of(dimensions[a])[0]);
    const auto slowest_first = [&](const Point& p) {
      return std::vector<hsize_t>(p.rend() - std::ssize(dimensions), p.rend());
    };
    const Handle creation = creation_list(H5P_DATASET_CREATE);
    if (compress_ > 0) {
      const std::vector<hsize_t> chunk = slowest_first(chunk_shape(shape, type.bytes));
      checked(H5Pset_chunk(creation, static_cast<int>(chunk.size()), chunk.data()));
      checked(H5Pset_shuffle(creation));
      checked(H5Pset_deflate(creation, compress_));
    } else {
      checked(H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY));
      checked(H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER));
    }
    Handle dataset = create_dataset(file_, name, file_type(type), slowest_first(shape), creation);
    for (unsigned i = 0; i < dimensions.size(); ++i)
      checked(H5DSattach_scale(dataset, dimensions[dimensions.size() - 1 - i], i));
    return dataset;
  }

 private:
  /// netCDF reads a compound only if the file names its type.
  hid_t file_type(NumberType type) {
    const bool complex = type.kind == NumberType::Kind::kComplex;
    const std::string name = (complex             ? "complex"
                              : type.is_integer() ? "int"
                                                  : "float") +
                             std::to_string(8 * type.bytes);
    const auto [entry, is_new] = types_.try_emplace(name, native_type(type));
    if (is_new && complex) {
      const Handle creation(H5Pcreate(H5P_DATATYPE_CREATE));
      checked(H5Pset_obj_track_times(creation, false));
      checked(H5Tcommit2(file_, name.c_str(), entry->second, H5P_DEFAULT, creation, H5P_DEFAULT));
    }
    return entry->second;
  }

  hid_t file_;
  int compress_;
  std::map<std::string, Handle> types_;
};

std::vector<double> midpoints(const std::vector<double>& nodes) {
  std::vector<double> centres(nodes.size() - 1);
  for (std::size_t i = 0; i < centres.size(); ++i) centres[i] = std::lerp(nodes[i], nodes[i + 1], 0.5);
  return centres;
}

void add_grid(Structure structure, const GridOutput& grid) {
  Structure::Dimensions nodes;
  Structure::Dimensions cells;
  for (std::size_t a = 0; a < grid.coordinates.size(); ++a) {
    nodes.push_back(structure.add_coordinate(kNodeAxes[a], grid.coordinates[a], grid.length_unit));
    if (grid.cell_fields.empty()) continue;
    cells.push_back(structure.add_coordinate(fmt::format("{}_cell", kNodeAxes[a]), midpoints(grid.coordinates[a]),
                                             grid.length_unit));
  }
  structure.add_history(grid.history);
  if (grid.write_u) set_text(structure.add_array("u", number_type_of<double>(), nodes), "units", grid.unit);
  for (const CellField& field : grid.cell_fields) structure.add_array(field.name, number_type_of<double>(), cells);
}

void add_matrices(Structure structure, const ProductOutput& matrices) {
  for (const NamedMatrix& matrix : matrices) {
    const std::string prefix = &matrix == &matrices.front() ? "" : matrix.name + "_";
    const auto add = [&]<class T>(const ArrayRef<const T>& entries) {
      Structure::Dimensions dimensions(2);
      dimensions[1] = structure.add_dimension(prefix + "row", entries.layout.rows());
      dimensions[0] = structure.add_dimension(prefix + "column", entries.layout.columns());
      structure.add_array(matrix.name, number_type_of<T>(), dimensions);
    };
    std::visit(add, matrix.entries);
  }
}

/// On a full disk, MPI-IO can lose data and report success. So the arrays' space is taken before any is written.
void close_and_reserve(Handle& file, const std::filesystem::path& path) {
  file.close();
  const File written = File::for_writing(path);
  written.reserve(written.size());
}

}  // namespace

Point chunk_shape(const Point& shape, Index entry_bytes) {
  constexpr Index kChunkBytes = Index{256} << 10;
  return tile_shape(shape, kChunkBytes / entry_bytes);
}

void lay_out(const std::filesystem::path& path, const GridOutput& grid, const Record& record, int compress,
             const std::optional<Progression>& progression) {
  Handle file = create_file(path);
  Structure(file, compress).add_record(record, !progression);
  if (progression) {
    set_text(file, "problem", problem_text(progression->problem));
    set_number(file, "iterations", progression->iterations);
  }
  add_grid(Structure(file, compress), grid);
  close_and_reserve(file, path);
}

void lay_out(const std::filesystem::path& path, const ProductOutput& matrices, const Record& record, int compress) {
  Handle file = create_file(path);
  Structure(file, compress).add_record(record, true);
  add_matrices(Structure(file, compress), matrices);
  close_and_reserve(file, path);
}

std::string problem_text(std::uint64_t problem) { return fmt::format("{:016x}", problem); }

}  // namespace halotile::io
