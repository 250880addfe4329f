// Writing from any layout. What other programs make of the files is tested from Python.

#include <iterator>
#include <numeric>

#include "io/arrays/array_file.hpp"
#include "io/output/output_files.hpp"
#include "tests/files/support.hpp"
#include "tests/support/random.hpp"

namespace halotile::io {
namespace {

using namespace testing;  // NOLINT(google-build-using-namespace)

double height(const Point& p) { return 0.5 + static_cast<double>(p[0] + 1000 * p[1] + 1'000'000 * p[2]); }

Array<double> heights(const Context& context, const Layout& layout) {
  Array<double> array(context, layout, layout.is_cyclic() ? Point{} : Point{1, 2, 0});
  array.fill(context, height);
  return array;
}

GridOutput grid_of(const Array<double>& u) {
  GridOutput grid{.coordinates = {}, .u = u.ref(), .history = {"error", {1, 2, 7}, {0.5, 0.25, 1e-9}, {1, 0, 0}}};
  for (const Index nodes : u.shape()) {
    if (nodes == 1) break;
    grid.coordinates.emplace_back(nodes);
    std::iota(grid.coordinates.back().begin(), grid.coordinates.back().end(), 0.0);
  }
  return grid;
}

std::string content_of(const std::filesystem::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

TEST_CASE("a grid's files are the same from any layout, and hold u") {
  const Context context(MPI_COMM_WORLD, {.threads = 2});
  const Folder folder(context);
  Random random(5);
  for (const auto& [shape, compress] : {std::pair{Point{2, 2, 1}, 0}, {{45, 43, 41}, 0}, {{33'000, 3, 1}, 1}}) {
    const auto write = [&, compress = compress](const Layout& layout) {
      const Array<double> u = heights(context, layout);
      OutputFiles files(context, {.file = folder / "u.h5", .compress = compress});
      CHECK(files.write(grid_of(u), {"job"}).size() == 3);
      std::string text = content_of(folder / "u.svg") + (compress > 0 ? "" : content_of(folder / "u.h5"));
      context.barrier();
      return text;
    };
    const bool same = write(Layout::on_rank(shape, 0)) == write(random.layout(shape, context.ranks(), true));
    CHECK(same);
    Array<double> back(context, random.layout(shape, context.ranks(), true));
    ArrayFile(context, folder / "u.h5", "", ArrayUse::kField).read(back.ref());
    CHECK(count_wrong(context, back, height) == 0);
  }
}

TEST_CASE("a transposed complex matrix is written under any path") {
  using Complex = std::complex<float>;
  const Context context(MPI_COMM_WORLD, {.threads = 1});
  const Folder folder(context);
  Random random(6);
  const auto entry = [](const Point& p) { return Complex(static_cast<float>(p[0]), static_cast<float>(p[1])); };
  Array<Complex> matrix(context, random.layout({230, 170, 1}, context.ranks(), true));
  matrix.fill(context, entry);
  for (const std::string& name : {std::string("a:b.h5"), std::string(240, 'n') + ".h5"}) {
    OutputFiles(context, {.file = folder / name, .kind = OutputKind::kProduct, .figure = false})
        .write(ProductOutput{{"C", matrix.cref().transposed()}}, {"job"});
    Array<Complex> back(context, random.layout({170, 230, 1}, context.ranks(), true));
    ArrayFile(context, folder / name, "C", ArrayUse::kMatrix).read(back.ref());
    CHECK(count_wrong(context, back, [&](const Point& p) { return entry({p[1], p[0], 0}); }) == 0);
  }
}

TEST_CASE("a checkpoint resumes in another layout, for its own problem only") {
  const Context context(MPI_COMM_WORLD, {.threads = 1});
  const Folder folder(context);
  Random random(7);
  const Point shape{9, 7, 5};
  const Array<double> u = heights(context, random.layout(shape, context.ranks(), false));
  const auto saved = OutputFiles(context, {.file = folder / "u.h5"}).write_checkpoint(grid_of(u), {"job"}, {42, 7});
  CHECK(mentions(refusal_of([&] { const OutputFiles fresh(context, {.file = folder / "u.h5"}); }), "--resume"));
  OutputFiles(context, {.file = folder / "u.h5", .overwrite = true, .figure = false}).write(grid_of(u), {"job"});

  OutputFiles files(context, {.file = folder / "u.h5", .resume = true, .figure = false});
  REQUIRE(files.resumes());
  Array<double> back(context, random.layout(shape, context.ranks(), false));
  CHECK(mentions(refusal_of([&] { (void)files.read_checkpoint(43, back.ref()); }), "another problem"));
  const SavedState state = files.read_checkpoint(42, back.ref());
  CHECK(count_wrong(context, back, height) == 0);
  CHECK(state.iterations == 7);
  CHECK(state.history.iterations == std::vector<Index>{1, 2, 7});
  CHECK(state.history.measures == std::vector{0.5, 0.25, 1e-9});
  CHECK(state.history.guessed == std::vector<Index>{1, 0, 0});

  files.write(grid_of(back), {"job"});
  context.barrier();
  CHECK_FALSE(std::filesystem::exists(saved));
}

TEST_CASE("a file that appears during the solve is kept, and so is the result") {
  const Context context(MPI_COMM_WORLD, {.threads = 1});
  const Folder folder(context);
  const Array<double> u = heights(context, Layout::on_rank({3, 3, 1}, 0));
  OutputFiles files(context, {.file = folder / "u.h5", .figure = false});
  const auto theirs = folder.save("u.h5", "notes");
  std::string message;
  try {
    files.write(grid_of(u), {"job"});
  } catch (const RunError& error) {
    message = error.what();
  }
  CHECK(content_of(theirs) == "notes");
  REQUIRE(mentions(message, "result is in "));
  CHECK(ArrayFile(context, message.substr(message.rfind(' ') + 1), "u", ArrayUse::kField).shape() == u.shape());
}

}  // namespace
}  // namespace halotile::io
