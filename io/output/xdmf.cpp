#include "io/output/xdmf.hpp"

#include "io/arrays/hdf5.hpp"
#include "io/figure/xml.hpp"

namespace halotile::io {
namespace {

/// XDMF parts a file's name from its dataset at a colon. A name that has one is read as raw bytes instead.
bool has_colon(const std::string& name) { return name.find(':') != std::string::npos; }

/// Slowest axis first, each size less `fewer`.
std::string dimensions(const GridOutput& grid, std::size_t fewer) {
  std::string text;
  for (const std::vector<double>& axis : grid.coordinates) {
    text.insert(0, std::to_string(axis.size() - fewer) + (text.empty() ? "" : " "));
  }
  return text;
}

}  // namespace

bool xdmf_can_name(const std::string& output, int compress) {
  return printable(output) == output && (compress == 0 || !has_colon(output));
}

std::string xdmf_text(const GridOutput& grid, const std::filesystem::path& written, const std::string& output) {
  const auto add_data = [&](pugi::xml_node parent, const std::string& dataset, const std::string& sizes) {
    pugi::xml_node item = add_element(parent, "DataItem",
                                      {{"Format", has_colon(output) ? "Binary" : "HDF"},
                                       {"NumberType", "Float"},
                                       {"Precision", 8},
                                       {"Dimensions", sizes}});
    // The "./" keeps a name's leading spaces from being trimmed.
    item.text() = ("./" + output + (has_colon(output) ? "" : ":/" + dataset)).c_str();
    if (!has_colon(output)) return;
    const haddr_t offset = H5Dget_offset(Handle(H5Dopen2(open_for_reading(written), dataset.c_str(), H5P_DEFAULT)));
    item.append_attribute("Seek") = std::to_string(offset).c_str();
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
