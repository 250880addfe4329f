// Sizes past 32 bits. These need 9 GiB of memory and of disk, so they run only on request:
//   mpiexec -n 2 build/tests/files/test_files --no-skip --test-suite=large

#include "halotile/redistribute.hpp"
#include "io/arrays/array_file.hpp"
#include "io/output/output_files.hpp"
#include "tests/files/support.hpp"

namespace halotile::io {
namespace {

using namespace testing;  // NOLINT(google-build-using-namespace)

/// Entries of the diagonal, the last included. Each holds its number in this list, from 1; all others are 0.
std::vector<Point> marks_of(Index side) {
  std::vector<Point> marks;
  for (Index i = 1; i <= 100; ++i) marks.push_back({side * i / 100 - 1, side * i / 100 - 1, 0});
  return marks;
}

void check_marks(const Array<float>& array) {
  float number = 0;
  for (const Point& mark : marks_of(array.shape()[0])) {
    ++number;
    if (array.box().contains(mark)) CHECK(array.owned()[mark] == number);
  }
}

TEST_SUITE("large" * doctest::skip()) {
  TEST_CASE("an array of more than 2^31 entries is read, written and read again") {
    constexpr Index kSide = 46'600;
    const Context context(MPI_COMM_WORLD);
    const Folder folder(context);
    const std::string header = npy_header("{'descr': '|i1', 'fortran_order': False, 'shape': (46600, 46600)}");
    const auto path = folder.save("a.npy", header);
    if (context.rank() == 0) {
      std::fstream file(path, std::ios::in | std::ios::out | std::ios::binary);
      char number = 0;
      for (const Point& mark : marks_of(kSide))
        file.seekp(std::ssize(header) + mark[1] * kSide + mark[0]).put(++number);
    }
    context.barrier();
    {
      Array<float> array(context, Layout::on_rank({kSide, kSide, 1}, context.ranks() - 1));
      ArrayFile(context, path, "", ArrayUse::kMatrix).read(array.ref());
      check_marks(array);
      OutputFiles(context, {.file = folder / "c.h5", .kind = OutputKind::kProduct})
          .write(ProductOutput{{"C", array.cref()}}, {"job"});
    }
    Array<float> array(context, Layout::blocks({kSide, kSide, 1}, {1, context.ranks(), 1}));
    ArrayFile(context, folder / "c.h5", "C", ArrayUse::kMatrix).read(array.ref());
    check_marks(array);
  }

  TEST_CASE("one message carries more than 2 GiB") {
    constexpr Index kSide = 23'500;
    const Context context(MPI_COMM_WORLD);
    Array<float> from(context, Layout::on_rank({kSide, kSide, 1}, 0));
    Array<float> to(context, Layout::on_rank(from.shape(), context.ranks() - 1));
    float number = 0;
    for (const Point& mark : marks_of(kSide)) {
      if (context.rank() == 0) from.owned()[mark] = ++number;
    }
    redistribute(context, from.cref(), to.ref());
    check_marks(to);
  }
}

}  // namespace
}  // namespace halotile::io
