#include "io/figure/figure.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>

#include "io/arrays/convert.hpp"
#include "src/comm/mpi.hpp"

namespace halotile::io {
namespace {

constexpr Index kMostStepsIn2d = 400;
constexpr Index kMostStepsIn3d = 200;
constexpr Index kMostBlocks = 440;
constexpr std::string_view kAxisNames = "xyz";

/// Some indices on each axis; it stands for all their combinations.
using Lattice = std::array<std::vector<Index>, kAxes>;

/// Collective. The array's entries on the lattice, x fastest.
std::vector<double> sample(const Context& context, const ArrayRef<const double>& array, const Lattice& lattice) {
  const Point counts{std::ssize(lattice[0]), std::ssize(lattice[1]), std::ssize(lattice[2])};
  std::vector<double> values(product(counts));
  if (const auto position = array.layout.position(context.rank())) {
    // On each axis, the lattice's indices that this rank has: their number, and their place in its storage.
    std::array<std::vector<std::pair<Index, Index>>, kAxes> mine;
    for (int a = 0; a < kAxes; ++a) {
      for (Index i = 0; i < counts[a]; ++i) {
        const AxisSplit::Place place = array.layout.axis(a).locate(lattice[a][i]);
        if (place.part == (*position)[a]) mine[a].emplace_back(i, place.local);
      }
    }
    for (const auto& [k, z] : mine[2]) {
      for (const auto& [j, y] : mine[1]) {
        for (const auto& [i, x] : mine[0]) {
          values[dot({i, j, k}, dense_strides(counts))] = array.data[dot({x, y, z}, array.strides)];
        }
      }
    }
  }
  all_reduce(context, std::span(values), MPI_SUM);
  return values;
}

/// The plane through the middle of axis `normal`.
Lattice plane_lattice(const Point& nodes, int normal, Index most_steps) {
  Lattice lattice;
  for (int a = 0; a < kAxes; ++a) {
    const Index last = nodes[a] - 1;
    for (Index i = 0; a != normal && i < last; i += ceil_div(last, most_steps)) lattice[a].push_back(i);
    lattice[a].push_back(a == normal ? last / 2 : last);
  }
  return lattice;
}

/// The node at the lowest corner of a cell halfway between each two of the plane's nodes.
Lattice cells_between(Lattice lattice, int normal) {
  for (int a = 0; a < kAxes; ++a) {
    if (a == normal) continue;
    for (std::size_t i = 0; i + 1 < lattice[a].size(); ++i) lattice[a][i] = (lattice[a][i] + lattice[a][i + 1]) / 2;
    lattice[a].pop_back();
  }
  return lattice;
}

std::string with_unit(std::string_view name, const std::string& unit) {
  return unit.empty() ? std::string(name) : fmt::format("{} ({})", name, unit);
}

FieldPlane plane_of(const Context& context, const GridOutput& grid, const Array<double>& regions, int normal) {
  const bool solid = grid.coordinates.size() == kAxes;
  const Lattice lattice = plane_lattice(grid.u.layout.shape(), normal, solid ? kMostStepsIn3d : kMostStepsIn2d);
  const int across = normal == 0 ? 1 : 0;
  const int up = normal == 2 ? 1 : 2;
  FieldPlane plane;
  if (solid) {
    plane.caption = fmt::format("{} = {:.4g} {}", kAxisNames[normal], grid.coordinates[normal][lattice[normal][0]],
                                grid.length_unit);
  }
  plane.x_label = with_unit(kAxisNames.substr(across, 1), grid.length_unit);
  plane.y_label = with_unit(kAxisNames.substr(up, 1), grid.length_unit);
  for (const Index i : lattice[across]) plane.field.x.push_back(grid.coordinates[across][i]);
  for (const Index i : lattice[up]) plane.field.y.push_back(grid.coordinates[up][i]);
  plane.field.values = sample(context, grid.u, lattice);
  if (!grid.regions) return plane;
  const auto is_electrode = [&](double region) { return grid.is_electrode[static_cast<std::size_t>(region)]; };
  plane.regions = sample(context, regions.ref(), cells_between(lattice, normal));
  std::ranges::replace_if(plane.regions, is_electrode, NAN);
  plane.electrodes = sample(context, regions.ref(), lattice);
  std::ranges::replace_if(plane.electrodes, std::not_fn(is_electrode), 0);
  return plane;
}

/// With the sign moved to the lowest bit, integer order is order of magnitude, and NaN comes last.
template <class T>
std::uint64_t magnitude_key(T entry) {
  if constexpr (kIsComplex<T>) {
    const double square = std::norm(std::complex<double>(entry));
    return magnitude_key(std::isnormal(square) ? std::sqrt(square) : std::abs(std::complex<double>(entry)));
  } else {
    return std::rotl(std::bit_cast<std::uint64_t>(static_cast<double>(entry)), 1);
  }
}

/// Where each block of `size` indices starts in this rank's storage, and where the last one ends.
std::vector<Index> local_cuts(const AxisSplit& split, int part, Index size) {
  std::vector<Index> cuts;
  for (Index i = 0; i < split.extent() + size; i += size)
    cuts.push_back(split.count_below(part, std::min(i, split.extent())));
  return cuts;
}

template <class T>
void find_largest(const Context& context, const ArrayRef<const T>& matrix, const Point& block,
                  std::span<std::uint64_t> keys) {
  constexpr Index kEntriesWorthAThread = 1 << 16;
  const auto position = matrix.layout.position(context.rank());
  if (!position) return;
  const std::vector<Index> columns = local_cuts(matrix.layout.axis(0), (*position)[0], block[0]);
  const std::vector<Index> rows = local_cuts(matrix.layout.axis(1), (*position)[1], block[1]);
  const Index width = std::ssize(columns) - 1;
  const auto scan = [&](Range block_rows, int /*thread*/) {
    for (Index j = block_rows.begin; j < block_rows.end; ++j) {
      for (Index y = rows[j]; y < rows[j + 1]; ++y) {
        for (Index i = 0; i < width; ++i) {
          std::uint64_t key = keys[j * width + i];
          for (Index x = columns[i]; x < columns[i + 1]; ++x) {
            key = std::max(key, magnitude_key(matrix.data[dot({x, y, 0}, matrix.strides)]));
          }
          keys[j * width + i] = key;
        }
      }
    }
  };
  context.parallel_for(std::ssize(rows) - 1, scan, ceil_div(kEntriesWorthAThread, block[1] * matrix.layout.columns()));
}

}  // namespace

FieldPicture picture_of(const Context& context, const GridOutput& grid, const std::string& title) {
  const History& history = grid.history;
  FieldPicture picture{
      title,
      with_unit("u", grid.unit),
      {},
      {history.measure_name, {history.iterations.begin(), history.iterations.end()}, history.measures}};
  const Array<double> regions = grid.regions ? grid.regions() : Array<double>();
  const int last_normal = grid.coordinates.size() == kAxes ? 0 : 2;
  for (int normal = 2; normal >= last_normal; --normal)
    picture.planes.push_back(plane_of(context, grid, regions, normal));
  return picture;
}

MatrixPicture picture_of(const Context& context, const NamedMatrix& matrix, const std::string& title) {
  const Point shape = std::visit([](const auto& entries) { return entries.layout.shape(); }, matrix.entries);
  const Point block{ceil_div(shape[0], kMostBlocks), ceil_div(shape[1], kMostBlocks), 1};
  MatrixPicture picture{title,
                        fmt::format("{} × {}", shape[1], shape[0]),
                        matrix.name,
                        static_cast<double>(shape[1]),
                        static_cast<double>(shape[0]),
                        static_cast<int>(ceil_div(shape[0], block[0])),
                        {}};
  if (product(block) > 1)
    picture.caption += fmt::format(", the largest in magnitude of each {} × {}", block[1], block[0]);

  std::vector<std::uint64_t> keys(picture.blocks_across * ceil_div(shape[1], block[1]));
  std::visit(
      [&]<class T>(const ArrayRef<const T>& entries) {
        if (kIsComplex<T>) picture.value_label = "|" + matrix.name + "|";
        find_largest(context, entries, block, keys);
      },
      matrix.entries);
  all_reduce(context, std::span(keys), MPI_MAX);
  for (const std::uint64_t key : keys) picture.blocks.push_back(std::bit_cast<double>(std::rotr(key, 1)));
  return picture;
}

}  // namespace halotile::io
