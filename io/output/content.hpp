// What a run has to save. Everything but the arrays' entries must be the same on every rank.
#pragma once

#include <complex>
#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "halotile/array.hpp"

namespace halotile::io {

struct Record {
  std::string job;  ///< text that repeats the run
  std::vector<std::pair<std::string, double>> results{};
};

/// The stopping rule's measure, each time it was tested.
struct History {
  std::string measure_name = "measure";  ///< a label: "error", "residual", ...
  std::vector<Index> iterations{};
  std::vector<double> measures{};
  std::vector<Index> guessed{};  ///< 1 where the measure is a guess
};

/// Collective. An array that is made only when it is needed, so that no two are in memory at once.
using MakeArray = std::function<Array<double>()>;

struct CellField {
  std::string name;  ///< "flux_x", "conductivity", ...
  MakeArray make;
};

struct GridOutput {
  std::vector<std::vector<double>> coordinates;  ///< of the nodes along x, y and, in 3-D, z
  std::string length_unit{};
  std::string unit{};  ///< of u
  ArrayRef<const double> u{};
  History history{};
  std::vector<CellField> cell_fields{};
  /// Optional, for the figure's outlines. At each node, the number of the electrode that holds it, or else of the
  /// region of the cell whose lowest corner it is.
  MakeArray regions{};
  std::vector<bool> is_electrode{};  ///< by that number
  bool write_u = true;               ///< the figure shows u either way
};

using AnyMatrix = std::variant<ArrayRef<const float>, ArrayRef<const double>, ArrayRef<const std::complex<float>>,
                               ArrayRef<const std::complex<double>>, ArrayRef<const Index>>;

struct NamedMatrix {
  std::string name;  ///< "C", "A" or "B"
  AnyMatrix entries;
};

/// The product first.
using ProductOutput = std::vector<NamedMatrix>;

/// What a checkpoint holds beside a GridOutput.
struct Progression {
  std::uint64_t problem = 0;  ///< a hash of the equations
  Index iterations = 0;
};

/// What a checkpoint gives back beside u.
struct SavedState {
  Index iterations = 0;
  History history;
};

}  // namespace halotile::io
