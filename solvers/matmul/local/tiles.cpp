#include "solvers/matmul/local/tiles.hpp"

#include <numeric>
#include <vector>

namespace halotile::matmul {
namespace {

// Cuts a range into the fewest even pieces of at most `most`, which is a multiple of `granule`.
void append_pieces(Range range, Index most, Index granule, std::vector<Range>& pieces) {
  const Index count = ceil_div(range.size(), most);
  for (Index piece = 0; piece < count; ++piece) {
    const Range share = even_share(range.size(), count, piece, granule);
    pieces.push_back({range.begin + share.begin, range.begin + share.end});
  }
}

std::vector<Range> pieces_of(Index extent, Index most, Index granule) {
  std::vector<Range> pieces;
  append_pieces({0, extent}, round_down(most, granule), granule, pieces);
  return pieces;
}

// How a window of C is cut into tiles.
struct TileGrid {
  Index down = 1;
  Index across = 1;
};

// Tiles are as tall as they can be, since each packs its block of B; their count is a multiple of the threads.
TileGrid tile_grid(Index row_panels, Index column_panels, Index panels_a_block, Index threads) {
  constexpr Index kMostRowPanels = 1024;
  TileGrid grid{ceil_div(row_panels, kMostRowPanels), ceil_div(column_panels, panels_a_block)};
  const Index more_across = round_up(grid.across, threads);
  const bool stays_even = column_panels % more_across == 0 || column_panels >= 8 * more_across;
  // Cores that write short rows side by side take cache lines from each other.
  const bool too_narrow = column_panels < 32 * threads && row_panels >= 4 * threads && grid.across < 4 * threads;
  if (more_across <= 2 * grid.across && stays_even && !too_narrow) return {grid.down, more_across};
  if (grid.across >= 8 * threads) return grid;
  return {std::min(row_panels, round_up(grid.down, too_narrow ? threads : threads / std::gcd(grid.across, threads))),
          grid.across};
}

template <class T, class K>
class Tiling {
 public:
  Tiling(const Crew& crew, const TiledProduct<T, K>& product)
      : crew_(crew),
        product_(product),
        width_(tile_columns(*crew.machine, sizeof(K))),
        chunks_(cut_depth()),
        deepest_(packed_depth<K>(std::ranges::max(chunks_, {}, &Range::size).size())),
        panels_a_block_(std::max<Index>(crew.machine->caches.l2_bytes / 2 / (deepest_ * width_ * kBytes), 1)),
        packs_a_(!can_read_a_in_place()),
        packs_b_ahead_(!b().packed && should_pack_b_ahead()),
        begun_(product.c) {
    for (Target<T>& target : begun_.targets) target.beta = 1;
  }

  // A slab is as many chunks as the packed operands have room for; where one is too much, C is cut into windows.
  void run() const {
    const auto [m, n, k] = product_.size;
    const Index rows_that_fit = packs_a_ ? crew_.packed_a.capacity<K>() / a_stride() : kUnlimited;
    const Index columns_that_fit = packs_b_ahead_ ? crew_.packed_b.capacity<K>() / deepest_ : kUnlimited;
    const Index slab = std::max<Index>(std::min(rows_that_fit / m, columns_that_fit / round_up(n, width_)), 1);
    for (const Range chunks : pieces_of(std::ssize(chunks_), slab, 1)) {
      for (const Range columns : pieces_of(n, columns_that_fit, width_)) {
        for (const Range rows : pieces_of(m, rows_that_fit, kRows)) run_window({rows, columns, chunks});
      }
    }
  }

 private:
  static constexpr Index kBytes = sizeof(K);
  static constexpr Index kRows = kTileRows / (kIsComplex<K> ? 2 : 1);
  static constexpr Index kShortTask = Index{1} << 23;  // multiplications
  static constexpr Index kUnlimited = Index{1} << 60;

  struct Window {
    Range rows;
    Range columns;
    Range chunks;
  };

  [[nodiscard]] const Factor<K>& a() const { return *product_.a.first.factor; }
  [[nodiscard]] const Factor<K>& b() const { return *product_.b.first.factor; }

  // Chunks end where the strips do, if that lets an operand be used where it lies.
  [[nodiscard]] std::vector<Range> cut_depth() const {
    const Index most = product_.chunk_depth;
    const Index granule = packed_depth<K>(1);
    const bool follow_a = a().depth() == product_.size.k && 2 * a().depth() >= std::ssize(a().strips()) * most;
    if (!b().packed && !follow_a) return pieces_of(product_.size.k, most, granule);
    std::vector<Range> chunks;
    for (const auto& strip : (b().packed ? b() : a()).strips()) {
      const Index begin = chunks.empty() ? 0 : chunks.back().end;
      append_pieces({begin, begin + strip.columns}, most, granule, chunks);
    }
    return chunks;
  }

  [[nodiscard]] Strided<const K> a_in_place(Range chunk) const {
    const Corner<K>& term = product_.a.first;
    return a().from(term.position + chunk.begin).block(term.row, 0, product_.size.m, chunk.size());
  }

  [[nodiscard]] bool can_read_a_in_place() const {
    if (product_.a.sign != 0 || !a().by_rows()) return false;
    return std::ranges::all_of(chunks_, [&](Range chunk) {
      const Strided<const K> block = a_in_place(chunk);
      return block.rows == product_.size.m && block.columns == chunk.size();
    });
  }

  // Otherwise each tile packs its own blocks, straight into its core's cache.
  [[nodiscard]] bool should_pack_b_ahead() const {
    const Index block = std::min(panels_a_block_ * width_, round_up(product_.size.n, width_)) * deepest_;
    if (crew_.packed_b.part(0, crew_.threads).capacity<K>() < block) return true;
    return product_.b.sign != 0 ||
           grid_for(product_.size.m, product_.size.n).down > std::max<Index>(2, product_.size.m / 1024);
  }

  [[nodiscard]] TileGrid grid_for(Index rows, Index columns) const {
    return tile_grid(ceil_div(rows, kRows), ceil_div(columns, width_), panels_a_block_, crew_.threads);
  }

  [[nodiscard]] Index a_stride() const { return spread_stride(deepest_, kBytes); }

  [[nodiscard]] Strided<K> packed_a(const Window& window, Index chunk) const {
    K* data = crew_.packed_a.data<K>() + (chunk - window.chunks.begin) * window.rows.size() * a_stride();
    return {data, window.rows.size(), chunks_[chunk].size(), a_stride(), true};
  }

  [[nodiscard]] K* packed_b(const Window& window, Index chunk) const {
    return crew_.packed_b.data<K>() +
           (chunk - window.chunks.begin) * round_up(window.columns.size(), width_) * deepest_;
  }

  void run_window(const Window& window) const {
    for (Index chunk = window.chunks.begin; chunk < window.chunks.end; ++chunk) {
      if (packs_a_) pack_matrix(crew_, product_.a, window.rows.begin, chunks_[chunk].begin, packed_a(window, chunk));
      if (packs_b_ahead_ && window.rows.begin == 0) {
        pack_panels(crew_, product_.b, window.columns, chunks_[chunk], packed_b(window, chunk));
      }
    }
    const TileGrid grid = grid_for(window.rows.size(), window.columns.size());
    // A task takes a whole row of tiles where single ones would be too short to be worth queueing.
    const Index products = window.rows.size() * window.columns.size() * product_.size.k;
    const Index together =
        grid.down % crew_.threads == 0 && products < kShortTask * grid.down * grid.across ? grid.across : 1;
    crew_.run_tasks(grid.down * grid.across / together, [&](Index task, int thread) {
      const auto span = crew_.context->trace("tile");
      for (Index tile = task * together; tile < (task + 1) * together; ++tile) {
        run_tile(window, even_share(window.rows.size(), grid.down, tile / grid.across, 2),
                 even_share(window.columns.size(), grid.across, tile % grid.across, width_), thread);
      }
    });
  }

  // The tile's rows and columns count from the window's.
  void run_tile(const Window& window, Range rows, Range columns, int thread) const {
    const auto multiply = product_kernels<T, K>().multiply;
    const Index first_row = window.rows.begin + rows.begin;
    const Index first_column = window.columns.begin + columns.begin;
    const Half* half = product_.half;
    if (half && half->columns_for({first_row, first_row + rows.size()}, first_column, columns.size()).empty()) return;

    for (Index index = window.chunks.begin; index < window.chunks.end; ++index) {
      const Range chunk = chunks_[index];
      const Strided<const K> a_rows =
          packs_a_ ? packed_a(window, index).as_const().block(rows.begin, 0, rows.size(), kUnlimited)
                   : a_in_place(chunk).block(first_row, 0, rows.size(), kUnlimited);
      const K* panels = nullptr;
      if (b().packed) {
        panels = b().from(chunk.begin).data + first_column * chunk.size();
      } else if (packs_b_ahead_) {
        panels = packed_b(window, index) + columns.begin * packed_depth<K>(chunk.size());
      } else {
        K* own = crew_.packed_b.part(thread, crew_.threads).template data<K>();
        pack_panels({crew_.context, crew_.machine}, product_.b, {first_column, first_column + columns.size()}, chunk,
                    own);
        panels = own;
      }
      multiply({a_rows, panels, columns.size(), index == 0 ? product_.c : begun_, first_row, first_column, half,
                a().conjugate, b().conjugate});
    }
  }

  const Crew& crew_;
  const TiledProduct<T, K>& product_;
  Index width_;
  std::vector<Range> chunks_;
  Index deepest_;
  Index panels_a_block_;
  bool packs_a_;
  bool packs_b_ahead_;
  Targets<T> begun_;  // for the chunks after the first
};

}  // namespace

template <class T, class K>
void multiply_tiles(const Crew& crew, const TiledProduct<T, K>& product) {
  Tiling<T, K>(crew, product).run();
}

// NOLINTNEXTLINE(bugprone-macro-parentheses): T and K are types
#define HALOTILE_INSTANTIATE_TILES(T, K) template void multiply_tiles(const Crew&, const TiledProduct<T, K>&);
HALOTILE_FOR_EACH_REAL_ARITHMETIC(HALOTILE_INSTANTIATE_TILES)
HALOTILE_INSTANTIATE_TILES(std::complex<float>, std::complex<float>)
HALOTILE_INSTANTIATE_TILES(std::complex<double>, std::complex<double>)

}  // namespace halotile::matmul
