#include "io/job/job.hpp"

#include <algorithm>
#include <limits>

#include "io/job/kinds.hpp"
#include "io/job/limits.hpp"
#include "io/job/text.hpp"

namespace halotile::io {
namespace {

constexpr int kLargestInt = std::numeric_limits<int>::max();
constexpr int kMostThreads = 4096;
constexpr int kStrongestCompression = 9;

JobKind read_kind(const Document& document) {
  if (document.find("job") == nullptr) {
    refuse(document.origin("job", "kind"), "is missing; start with the lines [job] and kind = laplace, or matmul");
  }
  const Scope none;
  const Settings job({document, JobKind::kLaplace, none}, "job");
  return job["kind"].keyword() == name_of(JobKind::kLaplace) ? JobKind::kLaplace : JobKind::kMatmul;
}

/// `source` refers to `constants`, so each constant sees those above it.
void read_constants(const Source& source, Scope& constants) {
  for (const Entry& entry : source.entries("constants")) {
    require_identifier(entry.key, entry.origin);
    const double value = Value(entry, constants).number();
    constants.constants[entry.key] = value;
  }
}

std::vector<int> read_process_grid(const Value& value, const std::variant<LaplaceJob, MatmulJob>& work) {
  const auto* laplace = std::get_if<LaplaceJob>(&work);
  const std::size_t axes = laplace != nullptr ? laplace->grid.cells.size() : 0;
  const std::vector<Value> items = laplace != nullptr
                                       ? value.list(axes, axes, "the number of ranks along each axis of the grid")
                                       : value.list(2, 3, "rows, columns[, layers]");
  std::vector<int> grid;
  std::int64_t ranks = 1;
  for (const Value& item : items) {
    grid.push_back(static_cast<int>(item.count(1, kLargestInt)));
    ranks *= grid.back();
    if (ranks > kLargestInt) refuse(value.origin(), "these are more ranks than MPI can count");
  }
  return grid;
}

Job::Parallel read_parallel(const Source& source, const std::variant<LaplaceJob, MatmulJob>& work) {
  const Settings section(source, "parallel");
  Job::Parallel parallel{};
  parallel.threads = read_small_count(section, "threads", kMostThreads);
  if (section.has("grid")) parallel.grid = read_process_grid(section["grid"], work);
  if (section.has("memory")) parallel.memory = section["memory"].bytes();
  parallel.simd = lower_case(section["simd"].text());
  parallel.halo = section["halo"].keyword();
  parallel.halo_depth = read_small_count(section, "halo_depth");
  parallel.reduce = section["reduce"].keyword();
  parallel.tree_arity = static_cast<int>(section["tree_arity"].count(1, kLargestInt));
  parallel.alltoall = section["alltoall"].keyword();
  return parallel;
}

Job::Output read_output(const Source& source) {
  const Settings section(source, "output");
  return {.file = section.has("file") ? section["file"].path() : source.document.file().stem() += ".h5",
          .overwrite = section["overwrite"].flag(),
          .compress = static_cast<int>(section["compress"].count(0, kStrongestCompression)),
          .figure = section["figure"].flag(),
          .trace = section["trace"].flag()};
}

/// Makes the input paths absolute, and returns them.
std::vector<std::filesystem::path> anchor_inputs(Document& document, JobKind kind) {
  std::vector<std::filesystem::path> inputs{document.file()};
  for (const Section& section : document.sections()) {
    for (const Key& key : keys_of(section.name, kind)) {
      const std::string name(key.name);
      if (key.type != KeyType::kInputPath || document.find(section.name, name) == nullptr) continue;
      document.make_absolute(section.name, name);
      inputs.emplace_back(document.find(section.name, name)->value);
    }
  }
  return inputs;
}

}  // namespace

ArrayReference read_array_reference(const Settings& section) {
  return {section["file"].path(), section.text_or_empty("dataset"), section["file"].origin()};
}

std::vector<std::int64_t> read_shape(const Value& value, std::size_t fewest, std::size_t most, std::string_view form) {
  std::vector<std::int64_t> shape;
  std::int64_t room = kMaxEntries;
  for (const Value& item : value.list(fewest, most, form)) {
    shape.push_back(item.count(1));
    room /= shape.back();
    if (room == 0) refuse(value.origin(), "this is over the limit of 2^52 entries, which no machine could hold");
  }
  return shape;
}

std::optional<int> read_small_count(const Settings& section, const std::string& key, int most) {
  if (!section.has(key) || lower_case(section[key].text()) == "auto") return std::nullopt;
  return static_cast<int>(section[key].count(1, most));
}

Job read_job(Document document, const ShapeOf& shape_of) {
  Scope constants;
  const Source source{document, read_kind(document), constants};
  check_names(source);
  read_constants(source, constants);

  using Work = std::variant<LaplaceJob, MatmulJob>;
  Work work = source.kind == JobKind::kLaplace ? Work(read_laplace(source, shape_of)) : Work(read_matmul(source));
  Formulas formulas(source, std::visit([](const auto& job) { return result_names(job); }, work));
  Job::Parallel parallel = read_parallel(source, work);
  Job::Output output = read_output(source);
  std::vector<std::filesystem::path> inputs = anchor_inputs(document, source.kind);
  return {std::move(work),   std::move(formulas), std::move(parallel),
          std::move(output), std::move(inputs),   std::move(document)};
}

bool mentions(const Job& job, const std::string& name) {
  return std::ranges::any_of(job.document.sections(), [&](const Section& section) {
    return std::ranges::any_of(section.entries, [&](const Entry& entry) {
      std::string names = lower_case(entry.value);
      std::ranges::replace_if(names, std::not_fn(is_name_character), ' ');
      return std::ranges::count(split_words(names), name) > 0;
    });
  });
}

}  // namespace halotile::io
