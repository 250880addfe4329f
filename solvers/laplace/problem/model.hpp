#pragma once

// A Problem, checked and in the one form from which it is built. No MPI here.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "halotile/laplace_options.hpp"
#include "halotile/laplace_problem.hpp"
#include "solvers/laplace/problem/mesh.hpp"

namespace halotile::laplace {

/// The number of a rule: 1 + the index of its section, or 0 for the problem's own conductivity and source.
using Label = std::uint16_t;

enum class Role : std::uint8_t { kMaterial, kFluid, kElectrode, kFixedFace, kFluxFace, kConvectingFace };

/// Where a rule may apply, before its `where` is asked: a region's box, or one face of the grid.
struct Part {
  Box nodes;  ///< with the repeated nodes of periodic axes
  Box cells;  ///< those with their centre in the box, or along the face
  /// Where `where` is asked on behalf of a cell: at its centre, or that of its side on the face.
  Position within{};
  int normal = -1;  ///< a face's axis
};

/// A boundary or a region.
struct Rule {
  Role role = Role::kMaterial;
  std::string name{};
  std::string origin{};
  std::vector<Part> parts{};
  std::optional<Extent> box{};  ///< a region's
  std::optional<Function> where{};
  bool drawn_by_cells = false;            ///< whether `where` reads a cell field
  std::optional<Function> coefficient{};  ///< the conductivity, or the transfer coefficient
  std::optional<Function> drive{};        ///< the source, value, flux or ambient

  [[nodiscard]] bool fixes() const { return role == Role::kElectrode || role == Role::kFixedFace; }
  [[nodiscard]] bool covers_cells() const { return role == Role::kMaterial || role == Role::kFluid; }
  [[nodiscard]] bool is_region() const { return covers_cells() || role == Role::kElectrode; }
  [[nodiscard]] bool covers_faces() const { return role == Role::kFluxFace || role == Role::kConvectingFace; }
  /// Whether it is an electrode whose surface may lie between nodes.
  [[nodiscard]] bool cuts_links() const { return role == Role::kElectrode && !drawn_by_cells; }
};

struct Model {
  /// Throws InputError for whatever is wrong and shows without evaluating a function.
  explicit Model(const Problem& problem);

  /// The rules that pass `test`, in order.
  [[nodiscard]] std::vector<Label> labels(bool (Rule::*test)() const) const;
  [[nodiscard]] bool has(Role role) const;
  [[nodiscard]] Label label_of(std::string_view name) const;
  void set_drive(Label label, const Function& drive);

  Mesh mesh;
  std::vector<Rule> rules;  ///< by Label
  Function initial;
  std::vector<Probe> probes;
};

/// Throws InputError unless the options suit the mesh and the ranks.
void check_options(const Options& options, const Mesh& mesh, int ranks);

/// Throws the InputError "origin: complaint".
[[noreturn]] void refuse(std::string_view origin, std::string_view complaint);

}  // namespace halotile::laplace
