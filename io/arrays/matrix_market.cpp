// The ranks go through the text together, in rounds: each parses the next block, in rank order, and hands the entries
// to their owners.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "io/arrays/matrix_market_text.hpp"
#include "io/arrays/source.hpp"
#include "src/array/copy.hpp"
#include "src/comm/messages.hpp"
#include "src/comm/mpi.hpp"

namespace halotile::io {
namespace {

using Symmetry = MarketHeader::Symmetry;

/// Lines are counted only once there is a fault, since a block does not know how many came before it.
[[noreturn]] void refuse_line(const File& file, Index offset, const char* cause) {
  constexpr Index kStep = Index{1} << 20;
  Index line = 1;
  char previous = 0;
  for (Index at = 0; at < offset; at += kStep) {
    for (const char c : file.text({at, std::min(at + kStep, offset)})) {
      line += c == '\r' || (c == '\n' && previous != '\r') ? 1 : 0;
      previous = c;
    }
  }
  throw InputError("line " + std::to_string(line) + ": " + cause);
}

MarketHeader read_header(const File& file) {
  Index bytes = Index{4} << 10;
  while (bytes < file.size() && market_header_bytes(file.text({0, bytes})) == 0) {
    if (bytes >= kLongestMarketHeader)
      throw InputError("the comments before the size line are past the limit of 16 MiB");
    bytes *= 2;
  }
  try {
    return parse_market_header(file.text({0, bytes}));
  } catch (const MarketError& error) {
    refuse_line(file, error.offset, error.what());
  }
}

/// The place of an entry of the array format, which lists columns: whole, or from the diagonal down.
Point array_point(const MarketHeader& header, Index number) {
  if (header.symmetry == Symmetry::kGeneral) return {number / header.rows, number % header.rows, 0};
  // Counted from the end, the columns hold 1, 2, 3, ... entries.
  const Index from_end = header.entries - 1 - number;
  auto later = static_cast<Index>(std::sqrt(2 * static_cast<double>(from_end))) + 1;
  while (later * (later + 1) / 2 > from_end) --later;
  const Index last_column = header.columns - (header.symmetry == Symmetry::kSkew ? 2 : 1);
  return {last_column - later, header.rows - 1 - (from_end - later * (later + 1) / 2), 0};
}

/// Each round makes the ranks wait for each other, so a block has as many entries as the memory of a few bands can
/// take.
Index block_bytes(const MarketHeader& header, Index file_bytes, NumberType type, int ranks) {
  constexpr Index kBytesAnEntry = 32;
  const Index line = std::min((file_bytes - header.bytes) / (header.entries + 1) + 1, 2 * kBytesAnEntry);
  return band_bytes(header.rows * header.columns * type.bytes, ranks) / kBytesAnEntry * line;
}

/// One round's entries on this rank, in file order.
class BlockReader {
 public:
  BlockReader(const Context& context, const File& file, const MarketHeader& header, NumberType type)
      : context_(&context),
        file_(&file),
        header_(&header),
        type_(type),
        pieces_(context.threads()),
        next_(header.bytes),
        size_(context.min(file.size())),
        block_bytes_(block_bytes(header, size_, type, context.ranks())) {}

  /// Collective. False after the last round.
  bool next() {
    if (next_ >= size_) {
      context_->collectively([&] { check_whole(); });
      return false;
    }
    const Index begin = next_ + context_->rank() * block_bytes_;
    context_->collectively([&] { parse(Range{begin, std::min(begin + block_bytes_, size_)}); });
    next_ += context_->ranks() * block_bytes_;
    number_entries();
    context_->collectively([&] { convert_pieces(); });
    return true;
  }

  /// Which of the file's entries a rank has in this round.
  [[nodiscard]] Range numbers(int rank) const { return {firsts_[rank], firsts_[rank + 1]}; }
  [[nodiscard]] const std::byte* values() const { return values_.data(); }

  /// Calls `visit(point, index into values())` for each entry.
  template <class Visit>
  void for_each_entry(const Visit& visit) const {
    Index index = 0;
    for (const MarketEntries& piece : pieces_) {
      for (Index i = 0; i < piece.count; ++i, ++index) visit(point_of(piece, i, index), index);
    }
  }

 private:
  [[nodiscard]] Point point_of(const MarketEntries& piece, Index in_piece, Index in_block) const {
    return header_->coordinate ? piece.points[in_piece]
                               : array_point(*header_, numbers(context_->rank()).begin + in_block);
  }

  void parse(Range block) {
    constexpr Index kBytesWorthAThread = 1 << 14;
    for (MarketEntries& piece : pieces_) piece.count = 0;
    const auto parse_share = [&](Range share, int thread) {
      const Index start = block.begin + share.begin - 1;
      const std::string text = file_->text({start, start + 1 + share.size() + kLongestMarketLine});
      if (std::ssize(text) <= share.size()) throw InputError("the file has changed");
      // Threads that shared the pieces' cache lines would slow each other down.
      MarketEntries piece = std::move(pieces_[thread]);
      try {
        parse_market_entries(*header_, text, {1, 1 + share.size()}, piece);
      } catch (const MarketError& error) {
        refuse_line(*file_, start + error.offset, error.what());
      }
      pieces_[thread] = std::move(piece);
    };
    context_->parallel_for(block.size(), parse_share, kBytesWorthAThread);
  }

  void number_entries() {
    const Index before = firsts_.back();
    firsts_.assign(context_->ranks() + 1, 0);
    for (const MarketEntries& piece : pieces_) firsts_[context_->rank() + 1] += piece.count;
    all_reduce(*context_, std::span(firsts_), MPI_SUM);
    firsts_[0] = before;
    std::partial_sum(firsts_.begin(), firsts_.end(), firsts_.begin());

    const auto seen = [&](bool MarketEntries::*side) { return context_->any(std::ranges::any_of(pieces_, side)); };
    both_triangles_ = header_->symmetry != Symmetry::kGeneral && seen(&MarketEntries::above_diagonal) &&
                      seen(&MarketEntries::below_diagonal);
  }

  void convert_pieces() {
    if (firsts_.back() > header_->entries) {
      throw InputError("it lists more than the " + std::to_string(header_->entries) +
                       " entries that its header calls for");
    }
    if (both_triangles_) {
      throw InputError(
          "it has a symmetry, yet lists entries on both sides of the diagonal; keep one triangle, or write 'general' "
          "in the banner");
    }
    values_.resize(numbers(context_->rank()).size() * type_.bytes);
    Index first = 0;
    for (const MarketEntries& piece : pieces_) {
      convert({header_->type()}, reinterpret_cast<const std::byte*>(piece.values.data()), piece.count, type_,
              values_.data() + first * type_.bytes, [&](Index i) {
                const Point point = point_of(piece, i, first + i);
                return "in row " + std::to_string(point[1] + 1) + ", column " + std::to_string(point[0] + 1);
              });
      first += piece.count;
    }
  }

  void check_whole() const {
    if (firsts_.back() == header_->entries) return;
    throw InputError("the file is cut off: it lists " + std::to_string(firsts_.back()) + " of its " +
                     std::to_string(header_->entries) + " entries");
  }

  const Context* context_;
  const File* file_;
  const MarketHeader* header_;
  NumberType type_;
  std::vector<MarketEntries> pieces_;  // one a thread
  Index next_;
  Index size_;
  Index block_bytes_;
  std::vector<Index> firsts_{0};  // the number of each rank's first entry, and of the next round's
  bool both_triangles_ = false;
  CountedVector<std::byte> values_;
};

/// A run of column-major entries is the end of one column, some whole ones, and the start of another.
std::array<Box, 3> boxes_of_run(Range run, Index rows) {
  const Index whole_begin = std::min(round_up(run.begin, rows), run.end);
  const Index whole_end = std::max(round_down(run.end, rows), whole_begin);
  const auto in_one_column = [&](Index begin, Index end) {
    return Box::of({begin / rows, begin / rows + 1}, {begin % rows, begin % rows + end - begin});
  };
  return {in_one_column(run.begin, whole_begin), Box::of({whole_begin / rows, whole_end / rows}, {0, rows}),
          in_one_column(whole_end, run.end)};
}

void scatter_columns(const Context& context, BlockReader& reader, const UntypedArray<void>& into) {
  while (reader.next()) {
    const std::byte* values = reader.values();
    for (int part = 0; part < 3; ++part) {
      const auto box_of = [&](int rank) { return boxes_of_run(reader.numbers(rank), into.ref.layout.rows())[part]; };
      scatter_boxes(context, box_of, values, Order::kColumnMajor, into);
      values += box_of(context.rank()).volume() * into.entry_bytes;
    }
  }
}

template <class T>
T mirrored(T value, Symmetry symmetry) {
  if constexpr (kIsComplex<T>) {
    if (symmetry == Symmetry::kHermitian) return std::conj(value);
  }
  if (symmetry != Symmetry::kSkew) return value;
  if constexpr (std::is_integral_v<T>) return static_cast<T>(-static_cast<std::uint64_t>(value));
  return -value;
}

/// What to add to an entry, which is numbered within its owner's share.
template <class T>
struct Addend {
  Index column;
  Index row;
  T value;
};

// Returns the summed sizes of the integers that this rank has parsed.
template <class T>
double add_entries(const Context& context, BlockReader& reader, Symmetry symmetry, const ArrayRef<T>& into) {
  const View<T> owned = into.owned();
  context.parallel_for(owned.box[1].size(), [&](Range rows, int /*thread*/) {
    const Box share = shifted(Box::of(owned.box[0], rows), {0, owned.box[1].begin, 0});
    for_each_point(share, [&](const Point& point) { owned[point] = T{}; });
  });
  double sizes = 0;
  std::vector<CountedVector<Addend<T>>> by_owner(context.ranks());
  while (reader.next()) {
    // Fresh memory is slow, so a list keeps its room while it uses it.
    for (CountedVector<Addend<T>>& list : by_owner) {
      if (list.size() < list.capacity() / 4) list.shrink_to_fit();
      list.clear();
    }
    const auto post = [&](const Point& point, T value) {
      const auto [owner, local] = into.layout.locate(point);
      by_owner[owner].push_back({local[0], local[1], value});
    };
    reader.for_each_entry([&](const Point& point, Index index) {
      const T value = reinterpret_cast<const T*>(reader.values())[index];
      post(point, value);
      if (symmetry != Symmetry::kGeneral && point[0] != point[1])
        post({point[1], point[0], 0}, mirrored(value, symmetry));
      if constexpr (std::is_integral_v<T>) sizes += std::abs(static_cast<double>(value));
    });
    // In the order of the ranks, which is that of the file.
    deliver(context, by_owner, [&](std::span<const Addend<T>> addends) {
      for (const auto& [column, row, value] : addends)
        add_wrapping(into.data[dot({column, row, 0}, into.strides)], value);
    });
  }
  return sizes;
}

class MatrixMarketSource final : public ArraySource {
 public:
  explicit MatrixMarketSource(File file) : file_(std::move(file)), header_(read_header(file_)) {
    if (header_.entries > file_.size()) {
      throw InputError("the file is cut off: it is too short for its " + std::to_string(header_.entries) + " entries");
    }
  }

  [[nodiscard]] Extents extents() const override { return {header_.rows, header_.columns}; }
  [[nodiscard]] NumberType type() const override {
    // SciPy, too, takes a pattern as floating-point ones.
    return header_.field == MarketHeader::Field::kPattern ? NumberType{} : header_.type();
  }

  void read(const Context& context, const AnyArray& into) const override {
    const auto read_as = [&]<class T>(const ArrayRef<T>& array) {
      BlockReader reader(context, file_, header_, number_type_of<T>());
      if (header_.coordinate || header_.symmetry != Symmetry::kGeneral) {
        const double sizes = add_entries(context, reader, header_.symmetry, array);
        if (context.max(sizes) * context.ranks() >= kWrapsFrom / 2) refuse_wrapped_sums(context, array.layout);
      } else {
        scatter_columns(context, reader, UntypedArray<void>(array));
      }
    };
    std::visit(read_as, into);
  }

 private:
  static constexpr double kWrapsFrom = 0x1p63;

  // Repeated integers add up modulo 2^64, so entries this large are added once more, as reals.
  void refuse_wrapped_sums(const Context& context, const Layout& layout) const {
    Array<double> sums(context, layout);
    read(context, sums.ref());
    context.collectively([&] {
      for_each_point(sums.box(), [&](const Point& entry) {
        if (std::abs(sums.owned()[entry]) >= kWrapsFrom)
          throw InputError("its entries add up to 2^63 or more in one place, which int64 cannot hold");
      });
    });
  }

  File file_;
  MarketHeader header_;
};

}  // namespace

std::unique_ptr<ArraySource> open_matrix_market(File file) {
  return std::make_unique<MatrixMarketSource>(std::move(file));
}

}  // namespace halotile::io
