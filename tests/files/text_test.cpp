// The parsers and the figure's arithmetic, which need no file.

#include <bit>
#include <cmath>

#include "io/arrays/matrix_market_text.hpp"
#include "io/arrays/npy_header.hpp"
#include "io/figure/lines.hpp"
#include "io/figure/scale.hpp"
#include "tests/files/support.hpp"

namespace halotile::io {
namespace {

using namespace testing;  // NOLINT(google-build-using-namespace)

/// The values of a real file whose entries are parsed in two pieces, cut `cut` bytes after the header.
std::vector<double> market_values(const std::string& text, Index cut = 0) {
  const MarketHeader header = parse_market_header(text);
  const Index middle = std::min(header.bytes + cut, std::ssize(text));
  std::vector<double> values;
  for (const Range starts : {Range{header.bytes, middle}, Range{middle, std::ssize(text)}}) {
    MarketEntries entries;
    parse_market_entries(header, text, starts, entries);
    for (const std::uint64_t bits : entries.values) values.push_back(std::bit_cast<double>(bits));
  }
  return values;
}

TEST_CASE("Matrix Market text means the same however it was saved, and wherever it is cut into blocks") {
  for (const std::string text : {
           "%%MatrixMarket matrix array real general\n3 1\n1.5\n-20\n0.25\n",
           "\xef\xbb\xbf%%MatrixMarket matrix array real general\r\n% note\r\n\r\n3 1\r\n1.5\r\n-20\r\n0.25",
           "%%MatrixMarket matrix array real general\r3 1\r1.5\r-20\r0.25\r",
           "\n%MATRIXMARKET Matrix ARRAY Double General \n\t3\t1 \n +1.5 % first\n\n-2.D+1\n%\n.25e0\n\n\n",
       }) {
    for (Index cut = 0; cut < 32; ++cut) CHECK(market_values(text, cut) == std::vector{1.5, -20.0, 0.25});
  }
}

TEST_CASE("Matrix Market faults are named") {
  const std::string banner = "%%MatrixMarket matrix ";
  for (const auto& fault : std::vector<std::pair<std::string, std::string>>{
           {"sparse real general\n1 1\n", "expected array or coordinate"},
           {"array\xc2\xa0real general\n1 1\n", "no-break space"},
           {"array pattern general\n1 1\n", "needs the coordinate format"},
           {"array real general\n% only comments\n", "cut off"},
           {"array real symmetric\n2 3\n", "must be square"},
           {"array real general\n2 2 4\n", "only rows and columns"},
           {"array real general\n9000000000 9000000000\n", "too large"},
           {"coordinate real general\n2 2\n", "the number of entries"},
           {"coordinate real general\n2 2 1\n0 1 5\n", "count from 1"},
           {"coordinate real general\n2 2 1\n1 1\n", "a number is missing"},
           {"coordinate real general\n2 2 1\n1 1 2 3\n", "more than one entry"},
           {"array integer general\n1 1\n2.5\n", "not an integer"},
           {"array integer general\n1 1\n99999999999999999999\n", "too large"},
           {"array real general\n1 1\n1e999\n", "too large"},
           {"array real general\n1 1\n1.2.3\n", "not a number"},
           {"array real general\n1 1\n" + std::string(20'000, ' ') + "1\n", "16 KiB"},
       }) {
    CAPTURE(fault.second);
    CHECK(mentions(refusal_of([&] { market_values(banner + fault.first); }), fault.second));
  }
}

TEST_CASE("a .npy header is read in any key order, and its faults are named") {
  const NpyHeader header = parse_npy_header(npy_header(R"({"shape":(3L,4L,),"fortran_order":True,"descr":"|u1"})"));
  CHECK(header.extents == std::vector<Index>{3, 4});
  CHECK(header.fortran_order);
  CHECK(header.type == NumberType{NumberType::Kind::kUnsigned, 1});

  const auto refusal = [](const std::string& start) { return refusal_of([&] { (void)parse_npy_header(start); }); };
  CHECK(mentions(refusal(npy_header("{'descr': '<f8', 'shape': (2,)}")), "fortran_order"));
  CHECK(mentions(refusal(npy_header("{'shape': (-2,)}")), "a size"));
  CHECK(mentions(refusal(npy_header("{'descr': '<f3'}")), "dtype '<f3'"));
  CHECK(mentions(refusal(npy_header("{'descr': '<f8'}").substr(0, 15)), "cut off"));
  CHECK(mentions(refusal(std::string("\x93NUMPY\x02\x00\xff\xff\xff\x7f", 12)), "64 KiB"));
}

TEST_CASE("ticks are round, and differ even on a narrow or extreme range") {
  const auto labels = [](Interval interval) {
    std::string text;
    for (const Tick& tick : round_ticks(interval, 5)) text += tick.label + " ";
    return text;
  };
  CHECK(labels({-0.3, 0.7}) == "-0.2 0 0.2 0.4 0.6 ");
  CHECK(labels({300, 0}) == "0 100 200 300 ");
  CHECK(labels({1000, 1000.0003}) == "1000 1000.0001 1000.0002 1000.0003 ");
  CHECK(labels({-1.7e308, 1.7e308}) == "-1e+308 0 1e+308 ");
}

TEST_CASE("a contour of a cone is a circle") {
  Raster cone;
  for (int i = -20; i <= 20; ++i) cone.x.push_back(i / 20.0);
  cone.y = cone.x;
  for (const double y : cone.y) {
    for (const double x : cone.x) cone.values.push_back(std::hypot(x, y));
  }
  double length = 0;
  for (const Line& s : contours(cone, std::array{0.71})) length += std::hypot(s.x1 - s.x0, s.y1 - s.y0);
  CHECK(length == doctest::Approx(2 * M_PI * 0.71).epsilon(1e-3));
}

}  // namespace
}  // namespace halotile::io
