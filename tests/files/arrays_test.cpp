// Reading into any layout. The formats' many variants are tested from Python, against the programs that write them.

#include <fmt/format.h>

#include <vector>

#include "io/arrays/array_file.hpp"
#include "tests/files/support.hpp"
#include "tests/support/random.hpp"

namespace halotile::io {
namespace {

using namespace testing;  // NOLINT(google-build-using-namespace)

double label(const Point& p) { return static_cast<double>(p[0] + 1000 * p[1] + 1'000'000 * p[2]); }

Array<double> read_anyhow(const Context& context, Random& random, const std::filesystem::path& path, ArrayUse use) {
  const ArrayFile file(context, path, "", use);
  Array<double> array(context, random.layout(file.shape(), context.ranks(), true));
  array.fill(context, [](const Point&) { return -1.0; });
  file.read(array.ref());
  return array;
}

TEST_CASE("a .npy file of either order reaches any layout") {
  const Context context(MPI_COMM_WORLD, {.threads = 2});
  const Folder folder(context);
  Random random(1);
  for (int trial = 0; trial < 6; ++trial) {
    const Point shape = trial < 2 ? Point{47, 43, 41} : random.point(1, 6);
    const bool fortran = trial % 2 == 1;
    std::vector<std::int32_t> entries(product(shape));
    const Point strides = fortran ? Point{shape[1] * shape[2], shape[2], 1} : dense_strides(shape);
    for_each_point(Box::of_shape(shape),
                   [&](const Point& p) { entries[dot(p, strides)] = static_cast<int>(label(p)); });
    const std::string bytes = npy_header(fmt::format("{{'descr': '=i4', 'fortran_order': {}, 'shape': ({}, {}, {})}}",
                                                     fortran ? "True" : "False", shape[2], shape[1], shape[0])) +
                              std::string(reinterpret_cast<const char*>(entries.data()), 4 * entries.size());
    CHECK(count_wrong(context, read_anyhow(context, random, folder.save("a.npy", bytes), ArrayUse::kField), label) ==
          0);
  }
}

TEST_CASE("a Matrix Market array reaches any layout") {
  const Context context(MPI_COMM_WORLD, {.threads = 2});
  const Folder folder(context);
  Random random(2);
  for (const auto& [rows, columns] : {std::pair{190, 170}, {1, 7}, {25'000, 1}}) {
    std::string text = fmt::format("%%MatrixMarket matrix array integer general\n{} {}\n", rows, columns);
    for (Index i = 0; i < rows * columns; ++i) text += std::to_string(i / rows + 1000 * (i % rows)) + "\n";
    CHECK(count_wrong(context, read_anyhow(context, random, folder.save("a.mtx", text), ArrayUse::kMatrix), label) ==
          0);
  }
}

TEST_CASE("repeated Matrix Market entries add up in file order") {
  const Context context(MPI_COMM_WORLD, {.threads = 2});
  const Folder folder(context);
  Random random(3);
  constexpr int kEntries = 9000;
  std::array<std::array<double, 5>, 4> sums{};
  std::string text = fmt::format("%%MatrixMarket matrix coordinate real general\n4 5 {}\n", kEntries);
  for (int i = 0; i < kEntries; ++i) {
    const Index row = random.between(0, 2);
    const Index column = random.between(0, 4);
    const double value = std::ldexp(random.real(-1, 1), static_cast<int>(random.between(-20, 20)));
    sums[row][column] += value;
    text += fmt::format("{} {} {}\n", row + 1, column + 1, value);
  }
  const Array<double> array = read_anyhow(context, random, folder.save("a.mtx", text), ArrayUse::kMatrix);
  CHECK(count_wrong(context, array, [&](const Point& p) { return sums[p[1]][p[0]]; }) == 0);
}

TEST_CASE("a fault in one rank's share is refused on every rank, with its line") {
  const Context context(MPI_COMM_WORLD, {.threads = 2});
  const Folder folder(context);
  Random random(4);
  std::string text = "%%MatrixMarket matrix array real general\r\n30000 1\r\n";
  for (int i = 0; i < 30'000; ++i) text += i == 20'000 ? "1,5\r\n" : "1.5\r\n";
  const std::string message =
      refusal_of([&] { read_anyhow(context, random, folder.save("a.mtx", text), ArrayUse::kMatrix); });
  CHECK(mentions(message, "a.mtx: line 20003: '1,5' is not a number"));
}

}  // namespace
}  // namespace halotile::io
