// Hands the entries of a Matrix Market file to their owners.

#include <algorithm>
#include <cmath>
#include <utility>

#include "io/arrays/matrix_market_reader.hpp"
#include "io/arrays/source.hpp"
#include "src/array/copy.hpp"
#include "src/comm/messages.hpp"

namespace halotile::io {
namespace {

using Symmetry = MarketHeader::Symmetry;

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

void scatter_columns(const Context& context, MarketReader& reader, const UntypedArray<void>& into) {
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
double add_entries(const Context& context, MarketReader& reader, Symmetry symmetry, const ArrayRef<T>& into) {
  const View<T> owned = into.owned();
  context.parallel_for(owned.box[1].size(), [&](Range rows, int /*thread*/) {
    const Box share = shifted(Box::of(owned.box[0], rows, owned.box[2]), {0, owned.box[1].begin, 0});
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
  explicit MatrixMarketSource(File file) : file_(std::move(file)), header_(read_market_header(file_)) {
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
      MarketReader reader(context, file_, header_, number_type_of<T>());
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
