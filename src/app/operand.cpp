#include "src/app/operand.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <limits>
#include <numeric>

#include "io/job/row_evaluator.hpp"
#include "io/job/text.hpp"
#include "src/app/entry_loops.hpp"

namespace halotile::app {
namespace {

using Generated = io::MatmulJob::Generated;
using Kind = io::NumberType::Kind;

/// Columns at a time: an expression's rows stay in the cache, and a single long row is shared among threads.
constexpr Index kStripColumns = 1024;
constexpr Index kEntriesWorthAThread = 1 << 14;

/// Evaluates an expression of i, j and random, on one thread.
class EntryRows {
 public:
  EntryRows(const io::Expression& expression, Index seed, int stream)
      : expression_(&expression), evaluator_(expression), key_(split_mix(split_mix(0, seed), stream)) {}

  /// Valid until the next call.
  std::span<const double> operator()(Index row, Range columns) {
    const auto i = static_cast<double>(row);
    if (columns != columns_) {
      columns_ = columns;
      j_.resize(columns.size());
      std::iota(j_.begin(), j_.end(), static_cast<double>(columns.begin));
      values_.resize(columns.size());
    }
    inputs_.clear();
    for (const std::string& name : expression_->variables()) {
      inputs_.push_back(name == "random" ? random_row(row) : name == "j" ? std::span(j_) : std::span(&i, 1));
    }
    evaluator_.evaluate(inputs_, values_);
    return values_;
  }

 private:
  /// Each row has a stream of its own, so a value depends on its place and not on the rank or thread that asks.
  std::span<const double> random_row(Index row) {
    random_.resize(columns_.size());
    fill_randomly(split_mix(key_, row), columns_.begin, random_);
    return random_;
  }

  const io::Expression* expression_;
  io::RowEvaluator evaluator_;
  std::uint64_t key_;
  Range columns_;
  std::vector<double> j_;
  std::vector<double> random_;
  std::vector<double> values_;
  std::vector<std::span<const double>> inputs_;
};

bool is_exact_integer(double value) { return are_exact_integers({&value, 1}); }

void require_integers(std::span<const double> values, const io::Expression& expression, Index row, Index first_column) {
  if (are_exact_integers(values)) return;
  const auto wrong = std::ranges::find_if_not(values, is_exact_integer);
  io::refuse(expression.origin(),
             fmt::format("type int64 needs whole numbers within 2^53, but this is {} at i = {}, j = {}", *wrong, row,
                         first_column + (wrong - values.begin())));
}

/// Writes one part of the entries: all of a real one, or the real or imaginary part of a complex one.
template <class Part>
void generate(const Context& context, const io::Expression& expression, Index seed, int stream,
              const View<Part>& into) {
  const Range rows = into.box[1];
  const Range columns = into.box[0];
  if (into.box.empty()) return;
  const auto fill_share = [&](Range share, int /*thread*/) {
    EntryRows entries(expression, seed, stream);
    for (Index item = share.begin; item < share.end; ++item) {
      const Index row = rows.begin + item % rows.size();
      const Index first = columns.begin + item / rows.size() * kStripColumns;
      const std::span<const double> values = entries(row, {first, std::min(first + kStripColumns, columns.end)});
      if constexpr (std::is_integral_v<Part>) require_integers(values, expression, row, first);
      Part* const target = into.at(first, row);
      const Index stride = into.strides[0];
      for (Index k = 0; k < std::ssize(values); ++k) target[k * stride] = static_cast<Part>(values[k]);
    }
  };
  context.parallel_for(rows.size() * ceil_div(columns.size(), kStripColumns), fill_share,
                       kEntriesWorthAThread / std::min(columns.size(), kStripColumns));
}

template <class Real>
void generate(const Context& context, const Generated& matrix, int number, const View<Real>& into) {
  generate(context, matrix.values, matrix.seed, 2 * number, into);
}

template <class Real>
void generate(const Context& context, const Generated& matrix, int number, const View<std::complex<Real>>& into) {
  if (into.box.empty()) return;
  View<Real> part{reinterpret_cast<Real*>(into.data), into.box, {2 * into.strides[0], 2 * into.strides[1], 0}};
  generate(context, matrix.values, matrix.seed, 2 * number, part);
  ++part.data;
  generate(context, matrix.imag.value_or(io::Expression("0", {}, "imag")), matrix.seed, 2 * number + 1, part);
}

/// Whether NumPy promotes this type and float32 to a type of double precision.
bool needs_double(io::NumberType type) {
  if (type.is_integer()) return type.bytes > 2;
  return type.bytes > (type.kind == Kind::kComplex ? 8 : 4);
}

std::string chosen_type(const io::Job& job, const std::vector<const Operand*>& operands) {
  const auto& work = std::get<io::MatmulJob>(job.work);
  const auto complex =
      std::ranges::find_if(operands, [](const Operand* operand) { return operand->type().kind == Kind::kComplex; });
  if (work.type != "auto") {
    if (complex != operands.end() && !work.type.starts_with("complex")) {
      io::refuse(job.document.origin("product", "type"),
                 fmt::format("{} cannot hold the complex entries of {}; take complex64, complex128 or auto", work.type,
                             (*complex)->origin()));
    }
    return work.type;
  }
  if (std::ranges::all_of(operands, [](const Operand* operand) { return operand->type().is_integer(); })) {
    return std::floor(work.alpha) == work.alpha && std::floor(work.beta) == work.beta ? "int64" : "float64";
  }
  const bool wide = std::ranges::any_of(operands, [](const Operand* operand) { return needs_double(operand->type()); });
  if (complex != operands.end()) return wide ? "complex128" : "complex64";
  return wide ? "float64" : "float32";
}

void require_scalar(const std::string& type, double scalar, const std::string& origin) {
  if (type == "int64" && !is_exact_integer(scalar)) {
    io::refuse(origin, fmt::format("type int64 needs a whole number within 2^53, but this is {}", scalar));
  }
  using Single = std::numeric_limits<float>;
  const bool fits = scalar == 0 || (std::abs(scalar) >= Single::min() && std::abs(scalar) <= Single::max());
  if ((type == "float32" || type == "complex64") && !fits) {
    io::refuse(origin, fmt::format("{} is outside the range of {}; set product.type to a wider one", scalar, type));
  }
}

}  // namespace

Operand::Operand(const Context& context, const io::MatmulJob::Operand& written, int number)
    : context_(&context), written_(&written), number_(number) {
  if (const auto* array = std::get_if<io::ArrayReference>(&written.source)) {
    file_.emplace(context, array->file, array->dataset, io::ArrayUse::kMatrix, array->origin);
  }
}

Point Operand::shape() const {
  if (file_) return file_->shape();
  const auto& matrix = std::get<Generated>(written_->source);
  return {matrix.columns, matrix.rows, 1};
}

io::NumberType Operand::type() const {
  if (file_) return file_->type();
  return std::get<Generated>(written_->source).imag ? io::NumberType{Kind::kComplex, 16}
                                                    : io::NumberType{Kind::kReal, 8};
}

std::vector<std::filesystem::path> Operand::files() const {
  return file_ ? file_->files() : std::vector<std::filesystem::path>();
}

template <class T>
void Operand::fill(const ArrayRef<T>& into) const {
  if (file_) return file_->read(into);
  const auto timer = context_->time("generate");
  context_->collectively([&] { generate(*context_, std::get<Generated>(written_->source), number_, into.owned()); });
}

template void Operand::fill(const ArrayRef<float>&) const;
template void Operand::fill(const ArrayRef<double>&) const;
template void Operand::fill(const ArrayRef<std::complex<float>>&) const;
template void Operand::fill(const ArrayRef<std::complex<double>>&) const;
template void Operand::fill(const ArrayRef<Index>&) const;

std::string product_type(const io::Job& job, const std::vector<const Operand*>& operands) {
  const auto& work = std::get<io::MatmulJob>(job.work);
  std::string type = chosen_type(job, operands);
  require_scalar(type, work.alpha, job.document.origin("product", "alpha"));
  require_scalar(type, work.beta, job.document.origin("product", "beta"));
  return type;
}

}  // namespace halotile::app
