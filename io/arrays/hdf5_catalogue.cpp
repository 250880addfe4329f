#include "io/arrays/hdf5_catalogue.hpp"

#include <algorithm>
#include <bit>

#include "io/lower_case.hpp"

namespace halotile::io {
namespace {

using Kind = NumberType::Kind;

constexpr std::size_t kMostObjects = 10'000;
constexpr std::size_t kMostListed = 20;

std::string member_name(hid_t compound, unsigned index) {
  char* characters = H5Tget_member_name(compound, index);
  std::string name = characters != nullptr ? characters : "";
  H5free_memory(characters);
  return name;
}

/// h5py writes (r, i), MATLAB (real, imag), and others (re, im) or capitals.
std::optional<StoredType> complex_type(hid_t compound) {
  if (H5Tget_nmembers(compound) != 2) return std::nullopt;
  std::string real;
  std::string imaginary;
  int bytes = 8;
  for (const unsigned index : {0U, 1U}) {
    const Handle part(H5Tget_member_type(compound, index));
    if (H5Tget_class(part) != H5T_FLOAT && H5Tget_class(part) != H5T_INTEGER) return std::nullopt;
    if (H5Tget_class(part) == H5T_INTEGER || H5Tget_size(part) > 4) bytes = 16;
    const std::string name = member_name(compound, index);
    const std::string lower = lower_case(name);
    if (std::string_view("real").starts_with(lower)) real = name;
    if (std::string_view("imaginary").starts_with(lower)) imaginary = name;
  }
  if (real.empty() || imaginary.empty()) return std::nullopt;
  const NumberType number{Kind::kComplex, bytes};
  return StoredType{number, native_type(number, real.c_str(), imaginary.c_str())};
}

NumberType integer_type(hid_t type) {
  const auto bytes = static_cast<int>(std::bit_ceil(std::min<std::size_t>(H5Tget_size(type), 8)));
  return {H5Tget_sign(type) == H5T_SGN_2 ? Kind::kSigned : Kind::kUnsigned, bytes};
}

/// Why an object is no array of numbers; empty if it is one.
std::string objection(hid_t object) {
  if (has_attribute(object, "MATLAB_sparse")) return "a MATLAB sparse matrix; save full(...), or a Matrix Market file";
  if (has_attribute(object, "MATLAB_empty")) return "empty";
  if (H5Iget_type(object) != H5I_DATASET) return "a group, not an array";
  if (text_attribute(object, "MATLAB_class") == "char") return "text (a MATLAB char array), not numbers";
  if (has_attribute(object, "MATLAB_object_decode")) return "a MATLAB object, such as a string or table, not numbers";
  return stored_type(object) ? "" : "text, records or references, not numbers";
}

std::vector<std::string> object_names(hid_t file) {
  std::vector<std::string> names;
  const auto add = [](hid_t /*group*/, const char* name, const H5L_info_t* link, void* list) -> herr_t {
    auto& found = *static_cast<std::vector<std::string>*>(list);
    // MATLAB keeps the content of cells and objects under #refs# and #subsystem#.
    if (link->type != H5L_TYPE_SOFT && name[0] != '#') found.emplace_back(name);
    return found.size() > kMostObjects ? 1 : 0;
  };
  if (checked(H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, add, &names)) > 0) {
    throw InputError("it holds over " + std::to_string(kMostObjects) +
                     " objects, too many to search; give the exact 'dataset'");
  }
  return names;
}

struct Catalogue {
  struct Entry {
    std::string name;
    Extents extents;
  };
  std::vector<Entry> arrays;
  std::string first_objection;

  explicit Catalogue(hid_t file) {
    std::string sparse_group = "/";
    for (const std::string& name : object_names(file)) {
      const hid_t id = name.starts_with(sparse_group) ? H5I_INVALID_HID : H5Oopen(file, name.c_str(), H5P_DEFAULT);
      if (id < 0) continue;
      const Handle object(id);
      const bool sparse = has_attribute(object, "MATLAB_sparse");
      if (sparse) sparse_group = name + "/";
      if (!sparse && (H5Iget_type(object) != H5I_DATASET || text_attribute(object, "CLASS") == "DIMENSION_SCALE"))
        continue;
      const std::string why = objection(object);
      if (why.empty()) {
        arrays.push_back({name, shown_extents(object)});
      } else if (first_objection.empty()) {
        first_objection.append("'").append(name).append("' is ").append(why);
      }
    }
  }

  [[nodiscard]] std::string listing() const {
    if (arrays.empty()) return "it holds no array of numbers" + (first_objection.empty() ? "" : ": " + first_objection);
    std::string text = "it holds";
    for (std::size_t i = 0; i < std::min(arrays.size(), kMostListed); ++i) {
      text += (i == 0 ? " " : ", ") + arrays[i].name + " (" + describe(arrays[i].extents) + ")";
    }
    return arrays.size() > kMostListed ? text + " and " + std::to_string(arrays.size() - kMostListed) + " more" : text;
  }
};

std::string only_suitable(hid_t file, ArrayUse use) {
  const Catalogue catalogue(file);
  // A vector counts only in a file that has no matrix.
  for (const std::size_t least_axes : {2, 1}) {
    std::vector<std::string> names;
    for (const auto& [name, extents] : catalogue.arrays) {
      if (extents.size() >= least_axes && suits(extents, use)) names.push_back(name);
    }
    if (names.size() == 1) return names[0];
    if (names.size() > 1) throw InputError("set 'dataset' to one of its arrays: " + catalogue.listing());
  }
  throw InputError(
      std::string(use == ArrayUse::kMatrix ? "found no matrix; " : "found no field of two or three axes; ") +
      catalogue.listing());
}

}  // namespace

std::optional<StoredType> stored_type(hid_t dataset) {
  const Handle type(H5Dget_type(dataset));
  switch (H5Tget_class(type)) {
    case H5T_INTEGER:
      return StoredType{integer_type(type), native_type(integer_type(type))};
    case H5T_FLOAT: {
      const NumberType number{Kind::kReal, H5Tget_size(type) <= 4 ? 4 : 8};
      return StoredType{number, native_type(number)};
    }
    case H5T_ENUM: {  // h5py's booleans, and labels.
      Handle native(H5Tget_native_type(type, H5T_DIR_ASCEND));
      const NumberType number = integer_type(Handle(H5Tget_super(native)));
      return StoredType{number, std::move(native)};
    }
    case H5T_BITFIELD:  // PyTables' booleans.
      if (H5Tget_size(type) != 1) return std::nullopt;
      return StoredType{{Kind::kBool, 1}, Handle(H5Tcopy(H5T_NATIVE_B8))};
    case H5T_COMPOUND:
      return complex_type(type);
    default:
      return std::nullopt;
  }
}

Order order_of(hid_t dataset) {
  return has_attribute(dataset, "MATLAB_class") ? Order::kColumnMajor : Order::kRowMajor;
}

Extents shown_extents(hid_t dataset) {
  const std::vector<hsize_t> stored = extents_of(dataset);
  return order_of(dataset) == Order::kRowMajor ? Extents(stored.begin(), stored.end())
                                               : Extents(stored.rbegin(), stored.rend());
}

Handle choose_dataset(hid_t file, const std::string& name, ArrayUse use) {
  const std::string path = name.empty() ? only_suitable(file, use) : name;
  const hid_t id = H5Oopen(file, path.c_str(), H5P_DEFAULT);
  if (id < 0) throw InputError("cannot open the dataset '" + path + "'; " + Catalogue(file).listing());
  Handle object(id);
  if (const std::string why = objection(object); !why.empty()) throw InputError("'" + path + "' is " + why);
  return object;
}

}  // namespace halotile::io
