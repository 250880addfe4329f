#include "solvers/matmul/local/tiles.hpp"

#include <numeric>
#include <vector>

namespace halotile::matmul {
namespace {

// Cuts a range into the fewest even pieces of at most `most`, in whole granules.
template <class Visit>
void for_each_piece(Range range, Index most, Index granule, const Visit& visit) {
  if (range.empty()) return;
  if (range.size() <= most) return visit(range);
  const Index count = ceil_div(range.size(), round_down(most, granule));
  for (Index piece = 0; piece < count; ++piece) {
    const Range share = even_share(range.size(), count, piece, granule);
    visit(Range{range.begin + share.begin, range.begin + share.end});
  }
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
    for_each_piece({0, std::ssize(chunks_)}, slab, 1, [&](Range chunks) {
      for_each_piece({0, product_.size.n}, round_down(columns_that_fit, width_), width_, [&](Range columns) {
        for_each_piece({0, product_.size.m}, rows_that_fit, kRows, [&](Range rows) {
          run_window({rows, columns, chunks});
        });
      });
    });
  }

 private:
  static constexpr Index kBytes = sizeof(K);
  static constexpr Index kRows = kTileRows / (kIsComplex<K> ? 2 : 1);
  static constexpr Index kShortTask = Index{1} << 23;  // multiplications
  static constexpr Index kLongRunBytes = 768;
  static constexpr Index kFewRows = 128;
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
    std::vector<Range> chunks;
    const auto append = [&](Index depth) {
      const Index begin = chunks.empty() ? 0 : chunks.back().end;
      for_each_piece({begin, begin + depth}, most, packed_depth<K>(1), [&](Range chunk) { chunks.push_back(chunk); });
    };
    const bool follow_a = a().depth() == product_.size.k && 2 * a().depth() >= std::ssize(a().strips()) * most;
    if (b().packed || follow_a) {
      for (const auto& strip : (b().packed ? b() : a()).strips()) append(strip.columns);
    } else {
      append(product_.size.k);
    }
    return chunks;
  }

  [[nodiscard]] Strided<const K> a_in_place(Range chunk) const {
    return product_.a.first.moved(0, chunk.begin).block(product_.size.m, chunk.size());
  }

  [[nodiscard]] bool can_read_a_in_place() const {
    if (product_.a.sign != 0 || !a().by_rows()) return false;
    return std::ranges::all_of(chunks_, [&](Range chunk) {
      const Strided<const K> block = a_in_place(chunk);
      return block.rows == product_.size.m && block.columns == chunk.size();
    });
  }

  // The whole panels among these columns, if the kernel had better read them where they lie: too few rows would use a
  // packed copy, and B is small enough for its lines not to evict each other.
  [[nodiscard]] Strided<const K> b_in_place(Index rows, Range columns, Range chunk) const {
    const bool is_plain = !b().packed && !packs_b_ahead_ && product_.b.sign == 0 && !b().by_rows();
    if (!is_plain || packed_depth<K>(1) > 1 || rows > kFewRows) return {};
    const auto block =
        product_.b.first.moved(columns.begin, chunk.begin).block(round_down(columns.size(), width_), chunk.size());
    const bool is_small = block.stride * product_.size.k * kBytes <= crew_.machine->caches.l2_bytes / 2;
    return is_small && block.columns == chunk.size() ? block : Strided<const K>{};
  }

  // Otherwise each tile packs its own blocks, straight into its core's cache.
  [[nodiscard]] bool should_pack_b_ahead() const {
    const Index block = std::min(panels_a_block_ * width_, round_up(product_.size.n, width_)) * deepest_;
    if (crew_.packed_b.part(0, crew_.threads).capacity<K>() < block) return true;
    // A sum has twice as much to read, which is too slow in short runs.
    if (product_.b.sign != 0 && panels_a_block_ * width_ * kBytes < kLongRunBytes) return true;
    return grid_for(product_.size.m, product_.size.n).down > std::max<Index>(2, product_.size.m / 1024);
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
      const auto multiply_by = [&](Range part, Panels<K> panels) {
        multiply({a_rows, panels, part.size(), index == 0 ? product_.c : begun_, first_row, part.begin, half,
                  a().conjugate, b().conjugate, product_.lookahead});
      };
      Range rest{first_column, first_column + columns.size()};
      if (const auto lying = b_in_place(rows.size(), rest, chunk); lying.rows > 0) {
        multiply_by({rest.begin, rest.begin + lying.rows}, {lying.data, lying.stride, width_});
        rest.begin += lying.rows;
      }
      if (rest.empty()) continue;
      const K* panels = nullptr;
      if (b().packed) {
        panels = b().from(chunk.begin).data + rest.begin * chunk.size();
      } else if (packs_b_ahead_) {
        panels = packed_b(window, index) + columns.begin * packed_depth<K>(chunk.size());
      } else {
        K* own = crew_.packed_b.part(thread, crew_.threads).template data<K>();
        pack_panels({crew_.context, crew_.machine}, product_.b, rest, chunk, own);
        panels = own;
      }
      multiply_by(rest, {panels, width_, width_ * packed_depth<K>(chunk.size())});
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
  // Starting a team can take a few microseconds.
  constexpr double kSecondsWorthATeam = 12e-6;
  const auto [m, n, k] = product.size;
  const double flops = static_cast<double>(m * n) * static_cast<double>(k * Index{sizeof(K)}) / 4;
  Crew workers = crew;
  if (flops < kSecondsWorthATeam * crew.machine->flops) workers.threads = 1;
  Tiling<T, K>(workers, product).run();
}

// NOLINTNEXTLINE(bugprone-macro-parentheses): T and K are types
#define HALOTILE_INSTANTIATE_TILES(T, K) template void multiply_tiles(const Crew&, const TiledProduct<T, K>&);
HALOTILE_FOR_EACH_REAL_ARITHMETIC(HALOTILE_INSTANTIATE_TILES)
HALOTILE_INSTANTIATE_TILES(std::complex<float>, std::complex<float>)
HALOTILE_INSTANTIATE_TILES(std::complex<double>, std::complex<double>)

}  // namespace halotile::matmul
