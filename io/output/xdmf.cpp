#include "io/output/xdmf.hpp"

#include <fmt/format.h>

#include "io/arrays/hdf5.hpp"
#include "io/figure/signature.hpp"
#include "io/figure/xml.hpp"

namespace halotile::io {
namespace {

/// Slowest axis first, each size less `fewer`.
std::string dimensions(const GridOutput& grid, std::size_t fewer) {
  std::string text;
  for (const std::vector<double>& axis : grid.coordinates) {
    text.insert(0, std::to_string(axis.size() - fewer) + (text.empty() ? "" : " "));
  }
  return text;
}

}  // namespace

bool needs_links(const std::string& output) {
  return output.find(':') != std::string::npos || printable(output) != output;
}

std::string links_name(const std::string& output) {
  // Letters of other scripts stay as they are: escaped, they would soon pass the longest file name.
  const bool is_text = printable(output) == output;
  std::string name;
  for (const char c : output) {
    const bool plain = (is_text || (c >= ' ' && c <= '~')) && c != ':' && c != '%';
    name += plain ? std::string(1, c) : fmt::format("%{:02X}", static_cast<unsigned char>(c));
  }
  return name + ".links";
}

std::string links_image(const std::string& output) {
  // HDF5 also looks for its header so far into a file, which leaves room for the signature.
  constexpr std::size_t kUserBlock = 512;
  const Handle access(H5Pcreate(H5P_FILE_ACCESS));
  checked(H5Pset_fapl_core(access, kUserBlock, false));
  const Handle file(H5Fcreate(links_name(output).c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, access));
  // XDMF 2 follows a link to a group, but not one to a dataset.
  checked(H5Lcreate_external(output.c_str(), "/", file, "output", H5P_DEFAULT, H5P_DEFAULT));
  checked(H5Fflush(file, H5F_SCOPE_LOCAL));
  std::string image = kSignature;
  image.resize(kUserBlock + checked(H5Fget_file_image(file, nullptr, 0)));
  checked(H5Fget_file_image(file, &image[kUserBlock], image.size() - kUserBlock));
  return image;
}

std::string xdmf_text(const GridOutput& grid, const std::string& output) {
  // The "./" keeps a name's leading spaces from being trimmed.
  const std::string group = "./" + (needs_links(output) ? links_name(output) + ":/output/" : output + ":/");
  const auto add_data = [&](pugi::xml_node parent, const std::string& dataset, const std::string& sizes) {
    add_element(parent, "DataItem",
                {{"Format", "HDF"}, {"NumberType", "Float"}, {"Precision", 8}, {"Dimensions", sizes}})
        .text() = (group + dataset).c_str();
  };
  const bool solid = grid.coordinates.size() == kAxes;
  pugi::xml_document document;
  const pugi::xml_node domain = add_element(add_element(document.root(), "Xdmf", {{"Version", "3.0"}}), "Domain");
  const pugi::xml_node mesh = add_element(domain, "Grid", {{"Name", "grid"}, {"GridType", "Uniform"}});
  add_element(mesh, "Topology",
              {{"TopologyType", solid ? "3DRectMesh" : "2DRectMesh"}, {"Dimensions", dimensions(grid, 0)}});

  const pugi::xml_node geometry = add_element(mesh, "Geometry", {{"GeometryType", solid ? "VXVYVZ" : "VXVY"}});
  for (std::size_t a = 0; a < grid.coordinates.size(); ++a) {
    add_data(geometry, std::string(1, "xyz"[a]), std::to_string(grid.coordinates[a].size()));
  }
  const auto add_field = [&](const std::string& name, const char* centre, const std::string& sizes) {
    add_data(add_element(mesh, "Attribute", {{"Name", name}, {"AttributeType", "Scalar"}, {"Center", centre}}), name,
             sizes);
  };
  if (grid.write_u) add_field("u", "Node", dimensions(grid, 0));
  for (const CellField& field : grid.cell_fields) add_field(field.name, "Cell", dimensions(grid, 1));
  return xml_text(document);
}

}  // namespace halotile::io
