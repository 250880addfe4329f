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

// Works out b on one row after another. One for each thread.
class LoadReader {
 public:
  LoadReader(const Stencil<double>& stencil, const RowTable<double>& rhs, const Array<double>& u, double scale)
      : stencil_(&stencil),
        rhs_(&rhs),
        u_(u.owned()),
        scale_(scale),
        given_(round_up(stencil.owned()[0].size(), kChunk)) {}

  void add_row(Range xs, Index y, Index z, LoadShare& share) {
    const StencilRow<double>& row = stencil_->row(y, z);
    const Point first{stencil_->owned()[0].begin, y, z};
    touched_.clear();
    for (const Run& run : row.runs) {
      const Range part = intersect(run.x, xs);
      if (part.empty()) continue;
      // Along x, only the ends of a run of unknown nodes can meet fixed ones.
      const bool general = run.form == Form::kGeneral;
      add_fixed(row, general ? part : Range{part.begin, part.begin + 1}, row.lower[0], row.unknown - 1, &u_[first] - 1,
                share);
      add_fixed(row, general ? part : Range{part.end - 1, part.end}, row.upper[0], row.unknown + 1, &u_[first] + 1,
                share);
    }
    for (int side = 2; side < 2 * stencil_->grid().dimensions; ++side) {
      Point next = first;
      next[side / 2] += side % 2 == 0 ? -1 : 1;
      if (!stencil_->box().contains(next)) continue;
      const std::uint8_t* unknown = stencil_->row(next[1], next[2]).unknown;
      add_fixed(row, xs, (side % 2 == 0 ? row.lower : row.upper)[side / 2], unknown, &u_[next], share);
    }

    if (rhs_->is_zero(y, z)) {
      for (const Index chunk : touched_)
        add_squares(row, rhs_->row(y, z), {chunk, std::min(chunk + kChunk, xs.end)}, share);
    } else {
      for (Index x = xs.begin; x < xs.end; x += kChunk)
        add_squares(row, rhs_->row(y, z), {x, std::min(x + kChunk, xs.end)}, share);
    }
  }

 private:
  // For the neighbours on one side; each pointer is indexed by the node's own x.
  void add_fixed(const StencilRow<double>& row, Range xs, const double* link, const std::uint8_t* unknown,
                 const double* value, LoadShare& share) {
    if (unknown == row.unknown) return;
    for (Index first = xs.begin; first < xs.end; first += kChunk) {
      const Index end = std::min(first + kChunk, xs.end);
      if (std::equal(unknown + first, unknown + end, row.unknown + first)) continue;
      for (Index x = first; x < end; ++x) {
        if (unknown[x] != 0 || row.unknown[x] == 0 || link[x] == 0) continue;
        given_[x] += link[x] * value[x];
        share.fixed.include({value[x], value[x]});
        if (value[x] != 0 && (touched_.empty() || touched_.back() != x - x % kChunk))
          touched_.push_back(x - x % kChunk);
      }
    }
  }

  // Also clears what the fixed nodes gave, so that a chunk that is listed twice counts once.
  void add_squares(const StencilRow<double>& row, const double* rhs, Range chunk, LoadShare& share) {
    constexpr Index kChains = 4;
    std::array<double, kChains> squares{};
    std::array<double, kChains> largest{};
    for (Index first = chunk.begin; first < chunk.end; first += kChains) {
      for (Index i = 0; i < kChains; ++i) {
        const Index x = first + i;
        const double size = x < chunk.end && row.unknown[x] != 0 ? std::abs(rhs[x] + given_[x]) : 0;
        given_[x] = 0;
        squares[i] += (scale_ * size) * (scale_ * size);
        largest[i] = std::max(largest[i], size);
      }
    }
    share.squares.add((squares[0] + squares[1]) + (squares[2] + squares[3]));
    share.largest = std::max(share.largest, *std::max_element(largest.begin(), largest.end()));
  }

  const Stencil<double>* stencil_;
  const RowTable<double>* rhs_;
  View<const double> u_;
  double scale_;
  std::vector<double> given_;   // by the fixed nodes
  std::vector<Index> touched_;  // the chunks where that is not zero
};

LoadShare sum_load(const Context& context, const Stencil<double>& stencil, const RowTable<double>& rhs,
                   const Array<double>& u, double scale) {
  const Box& owned = stencil.owned();
  std::vector<LoadShare> shares(context.threads());
  share_chunks(context, owned, [&](const Box& box, int thread) {
    const Range xs{box[0].begin - owned[0].begin, box[0].end - owned[0].begin};
    LoadReader reader(stencil, rhs, u, scale);
    for_each_point(Box::of({0, 1}, box[1], box[2]),
                   [&](const Point& row) { reader.add_row(xs, row[1], row[2], shares[thread]); });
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
  LoadShare total = sum_load(context, stencil, rhs, u, 1);
  // Squares of numbers beyond these leave the range of a double.
  const double scale = total.largest < 1e-120 || total.largest > 1e120 ? scale_for(total.largest) : 1;
  if (scale != 1) total = sum_load(context, stencil, rhs, u, scale);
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
    run_loop(SetResidual<double>{&stencil, &rhs, u.owned(), scale, discarded, &squares.of(thread)}, box);
  });
  const double norm = std::sqrt(squares.totals()[0]) / scale;
  return load > 0 ? norm / load : norm;
}

}  // namespace halotile::laplace
