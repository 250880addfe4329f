#include "solvers/laplace/operator/residual.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "src/array/exchange.hpp"
#include "src/comm/mpi.hpp"

namespace halotile::laplace {
namespace {

// One thread's part of a Load.
struct LoadShare {
  ExactSum squares;
  double largest = 0;
  Extremes fixed;
};

class LoadReader {
 public:
  LoadReader(const Stencil<double>& stencil, const RowTable<double>& rhs, const Array<double>& u)
      : stencil_(&stencil), rhs_(&rhs), u_(u.owned()), width_(stencil.owned()[0].size()) {}

  void add_row(Range xs, Index y, Index z, double scale, LoadShare& share) const {
    const StencilRow<double>& row = stencil_->row(y, z);
    std::array<Neighbours, 2 * std::size_t{kAxes}> around{};
    int sides = 0;
    for (int a = 0; a < stencil_->grid().dimensions; ++a) {
      for (const Index step : {-1, 1}) {
        Point next{stencil_->owned()[0].begin, y, z};
        next[a] += step;
        if (a > 0 && !stencil_->box().contains(next)) continue;
        const StencilRow<double>& other = stencil_->row(next[1], next[2]);
        around[sides++] = {&other, step < 0 ? row.lower[a] : row.upper[a], &u_[next], a == 0 ? step : 0};
      }
    }
    const bool no_source = rhs_->is_zero(y, z);
    for (Index first = xs.begin; first < xs.end; first += kChunk) {
      if (row.chunks[first / kChunk] == Form::kNone) continue;
      const Range chunk{first, std::min(first + kChunk, width_)};
      std::array<double, kChunk> load;  // NOLINT(cppcoreguidelines-pro-type-member-init): filled when first needed
      bool loaded = false;
      const auto start_load = [&] {
        if (!std::exchange(loaded, true)) std::copy_n(rhs_->row(y, z) + first, chunk.size(), load.begin());
      };
      if (!no_source) start_load();
      for (const Neighbours& side : std::span(around).first(sides)) {
        if (side.all_unknown(chunk)) continue;
        start_load();
        side.add_fixed(row, chunk, load.data(), share.fixed);
      }
      if (loaded) add_squares(row, chunk, load.data(), scale, share);
    }
  }

 private:
  // The row of neighbours on one side; each pointer is indexed by the node's own x.
  struct Neighbours {
    const StencilRow<double>* row;
    const double* link;
    const double* value;
    Index shift;

    [[nodiscard]] bool all_unknown(Range chunk) const {
      const Form form = row->chunks[chunk.begin / kChunk];
      if (form != Form::kUnit && form != Form::kUniform) return false;
      return shift == 0 || row->inverse_diagonal[shift < 0 ? chunk.begin - 1 : chunk.end] > 0;
    }

    void add_fixed(const StencilRow<double>& own, Range chunk, double* load, Extremes& fixed) const {
      for (Index x = chunk.begin; x < chunk.end; ++x) {
        if (row->inverse_diagonal[x + shift] > 0 || link[x] == 0 || own.inverse_diagonal[x] == 0) continue;
        load[x - chunk.begin] += link[x] * value[x];
        fixed.include({value[x], value[x]});
      }
    }
  };

  static void add_squares(const StencilRow<double>& row, Range chunk, const double* load, double scale,
                          LoadShare& share) {
    constexpr Index kChains = 4;
    std::array<double, kChains> squares{};
    std::array<double, kChains> largest{};
    for (Index i = 0; i < chunk.size(); ++i) {
      const double size = row.inverse_diagonal[chunk.begin + i] > 0 ? std::abs(load[i]) : 0;
      squares[i % kChains] += (scale * size) * (scale * size);
      largest[i % kChains] = std::max(largest[i % kChains], size);
    }
    share.squares.add((squares[0] + squares[1]) + (squares[2] + squares[3]));
    share.largest = std::max(share.largest, *std::max_element(largest.begin(), largest.end()));
  }

  const Stencil<double>* stencil_;
  const RowTable<double>* rhs_;
  View<const double> u_;
  Index width_;
};

LoadShare sum_load(const Context& context, const Box& owned, const LoadReader& reader, double scale) {
  std::vector<LoadShare> shares(context.threads());
  share_chunks(context, owned, [&](const Box& box, int thread) {
    const Range xs{box[0].begin - owned[0].begin, box[0].end - owned[0].begin};
    for_each_point(Box::of({0, 1}, box[1], box[2]),
                   [&](const Point& row) { reader.add_row(xs, row[1], row[2], scale, shares[thread]); });
  });
  LoadShare total;
  for (const LoadShare& share : shares) {
    total.squares += share.squares;
    total.largest = std::max(total.largest, share.largest);
    total.fixed.include(share.fixed);
  }
  sum_over_ranks(context, {&total.squares, 1});
  return {total.squares, context.max(total.largest), extremes_over_ranks(context, {&total.fixed, 1})};
}

}  // namespace

Extremes extremes_over_ranks(const Context& context, std::span<const Extremes> own) {
  Extremes all;
  for (const Extremes& some : own) all.include(some);
  std::array largest{-all.low, all.high};
  all_reduce<double>(context, largest, MPI_MAX);
  return {-largest[0], largest[1]};
}

double scale_for(double size) { return std::isnormal(size) ? std::ldexp(1.0, -std::ilogb(size)) : 1; }

Load measure_load(const Context& context, const Stencil<double>& stencil, const RowTable<double>& rhs,
                  const Array<double>& u) {
  const LoadReader reader(stencil, rhs, u);
  LoadShare total = sum_load(context, stencil.owned(), reader, 1);
  // Squares of numbers beyond these leave the range of a double.
  const double scale = total.largest < 1e-120 || total.largest > 1e120 ? scale_for(total.largest) : 1;
  if (scale != 1) total = sum_load(context, stencil.owned(), reader, scale);
  return {std::sqrt(total.squares.value()) / scale, total.fixed};
}

void fill_halo(const Context& context, const NodeGrid& grid, Array<double>& u) {
  Exchange(context, plan_halo(context.rank(), grid.layout, grid.halo(1), grid.periodic), sizeof(double)).run(u);
}

double relative_residual(const Context& context, const Stencil<double>& stencil, const RowTable<double>& rhs,
                         Array<double>& u) {
  fill_halo(context, stencil.grid(), u);
  const double load = measure_load(context, stencil, rhs, u).norm;
  const double scale = scale_for(load);
  ThreadSums<1> squares(context);
  share_chunks(context, u.box(), [&](const Box& box, int thread) {
    // Only the norm is wanted, so every row is written to the same place.
    std::vector<double> row(round_up(u.box()[0].size(), kChunk));
    const View<double> discarded{row.data(), u.box(), {1, 0, 0}};
    run_loop(UpdateResidual<double, double>{&stencil, &rhs, 1, u.owned(), discarded, scale, discarded,
                                            squares.of(thread).data()},
             box);
  });
  const double norm = std::sqrt(squares.totals()[0]) / scale;
  return load > 0 ? norm / load : norm;
}

}  // namespace halotile::laplace
