#include "io/job/job.hpp"

#include <doctest/doctest.h>

#include <limits>

#include "io/job/keys.hpp"
#include "io/job/limits.hpp"
#include "tests/job/refusal.hpp"

namespace halotile::io {
namespace {

using Counts = std::vector<std::int64_t>;

// Four and nine lines, so that what a test appends starts on line 5 or 10.
const std::string kGrid = "[job]\nkind = laplace\n[grid]\ncells = 4, 6\n";
const std::string kProduct = "[job]\nkind = matmul\n[a]\nshape = 2, 3\nvalues = i\n[b]\nsame_as = a\n[product]\n\n";

Job job_of(const std::string& text, const std::vector<std::pair<std::string, std::string>>& overrides = {}) {
  Document document(text, "in/t.ini");
  for (const auto& [name, value] : overrides) document.override_key(name, value);
  return read_job(std::move(document), [](const ArrayReference&) { return Counts{7, 8, 9}; });
}

LaplaceJob laplace_of(const std::string& text) { return std::get<LaplaceJob>(job_of(text).work); }

TEST_CASE("a job reads the same however it was saved or typed") {
  for (const std::string text : {
           "\xEF\xBB\xBF[job]\r\nkind = laplace\r\n[grid]\r\ncells = 4, 6\r\nx = -5, -1\r\nunit = a#b\r\n",
           "[job]\rkind\u00A0=\u00A0laplace\r[grid]\rcells=4,6\rx=-5 -1\runit=a#b",
           "; 20 \xB0"
           "C\n [ JOB ] # c\n\tKind\t= 'LAPLACE' ; c\n[Grid]\nCELLS = \"4, 6\" # \"c\"\nx = -5, -1 # it's\nunit='a#b'",
           "[grid]\ncells = 0.4/0.1, max(2, 6)\n[job]\nkind = laplace\n[grid]\nx = -5, 1 -2\nunit = a#b ;\n",
       }) {
    INFO(text);
    const LaplaceJob::Grid grid = laplace_of(text).grid;
    CHECK(grid.cells == Counts{4, 6});
    CHECK(grid.extent[0] == LaplaceJob::Interval{-5, -1});
    CHECK(grid.unit == "a#b");
  }
}

TEST_CASE("defaults are filled in, and the first field sizes the grid") {
  const Job job = job_of("[job]\nkind = laplace\n[field.rock]\nfile = a.npy\n[boundary.all]\nvalue = rock * z\n");
  const auto& laplace = std::get<LaplaceJob>(job.work);
  CHECK(laplace.grid.cells == Counts{7, 8, 9});
  CHECK(laplace.fields.at(0).array.file == "in/a.npy");
  CHECK(std::get<LaplaceJob::Boundary>(laplace.sections.at(0)).faces.size() == 6);
  CHECK(laplace.solver.method == "multigrid");
  CHECK(laplace.checkpoint_every == 600);
  CHECK(job.output.file == "t.h5");
}

TEST_CASE("sizes take decimal and binary units") {
  const auto bytes = [](const std::string& size) { return job_of(kGrid, {{"parallel.memory", size}}).parallel.memory; };
  CHECK(bytes("1.5 GiB") == 3LL << 29);
  CHECK(bytes("500mb") == 500'000'000);
  CHECK(bytes("2G") == 2LL << 30);
  CHECK(bytes("1e6") == 1'000'000);
}

TEST_CASE("the job's text keeps its comments, takes the overrides and repeats the job from anywhere") {
  const Job job = job_of("# Title\n" + kGrid + "[field.f]\nfile = bob's data.npy # c\n[constants]\nn = 1\nm = 2*n\n",
                         {{"Constants.N", "5"}, {"grid.unit", "a #b"}, {"field.g.file", "g.npy"}, {"probe.p", "0, m"}});
  const std::string here = std::filesystem::current_path().string();
  CHECK(job.document.text() == "# Title\n" + kGrid + "unit = \"a #b\"\n[field.f]\nfile = " + here +
                                   "/in/bob's data.npy\n[constants]\nn = 5\nm = 2*n\n\n[field.g]\nfile = " + here +
                                   "/g.npy\n\n[probe]\np = 0, m\n");
  CHECK(job.inputs.size() == 3);
  CHECK(job_of(job.document.text()).document.text() == job.document.text());
  CHECK(laplace_of(job.document.text()).probes.at(0).position[1] == 10);
}

TEST_CASE("results are derived in order, and NaN passes no expectation") {
  const Job job = job_of(kProduct +
                         "[constants]\nn = 3\n[result]\nhalf = trace / 2\nmore = half + n\n"
                         "[expect]\nmore = 2*n +/- 0\nhalf = trace \u00B1 2.9\nfrobenius = 0 +/- inf\n");
  Results results{{"trace", 6}, {"frobenius", std::numeric_limits<double>::quiet_NaN()}};
  job.formulas.derive(results);
  CHECK(results.back() == std::pair<std::string, double>("more", 6));
  const std::vector<Verdict> verdicts = job.formulas.check(results);
  CHECK(verdicts.at(0).passed());
  CHECK(!verdicts.at(1).passed());
  CHECK(!verdicts.at(2).passed());
}

TEST_CASE("each fault is refused with its file, line and key") {
  std::string many_sections = kGrid;
  for (std::size_t i = 0; i < kMaxSections; ++i) many_sections += "[region.r" + std::to_string(i) + "]\n";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "in/t.ini: job.kind: is missing"},
      {"kind = laplace", "t.ini:1: the key 'kind' stands before any [section]"},
      {"\xFF\xFE[", "UTF-16"},
      {std::string(kMaxJobBytes + 1, '\n'), "at most 1 MiB"},
      {many_sections, "at most 10000 sections"},
      {"[job]\nkind = poisson", "t.ini:2: job.kind: must be laplace or matmul"},
      {kGrid + "x: 0, 1", "t.ini:5: expected 'key = value'"},
      {kGrid + "unit = \xB5m", "t.ini:5: this line is not UTF-8"},
      {kGrid + "unit = \"m", "t.ini:5: grid.unit: a quoted value"},
      {kGrid + "x = # none", "t.ini:5: grid.x: the value is missing"},
      {kGrid + "Cells = 1, 1", "t.ini:5: grid.cells: repeats line 4"},
      {kGrid + "peridoic = x", "t.ini:5: grid.peridoic: unknown key; the nearest in this section is 'periodic'"},
      {kGrid + "tolerance = 1", "'tolerance' belongs in [solver]"},
      {kGrid + "[boundry hot]", "t.ini:5: [boundry hot]: unknown section; the nearest is [boundary.hot]"},
      {kGrid + "[product]", "only matmul jobs have this"},
      {kGrid + "x = 1, 0", "t.ini:5: grid.x: write low, high: 1 is not below 0"},
      {kGrid + "x = 0, 0,5", "has 3 items (a decimal mark is a point"},
      {kGrid + "x = 0, 1/0", "must be finite"},
      {kGrid + "z = 0, 1", "t.ini:5: grid.z: the grid is 2-D"},
      {kGrid + "periodic = x\n[boundary.xmin]\nvalue = 0", "t.ini:6: [boundary.xmin]: x is periodic"},
      {kGrid + "[boundary.left]\nvalue = 0", "no face has this name"},
      {kGrid + "[boundary.xmin]\nvalue = 0\nflux = 1", "t.ini:7: boundary.xmin.flux: contradicts in/t.ini:6"},
      {kGrid + "[boundary.xmin]\ntransfer = 1", "the key 'ambient' is missing"},
      {kGrid + "[boundary.xmin]\n[boundary.xmin]", "t.ini:6: [boundary.xmin]: repeats in/t.ini:5"},
      {kGrid + "[region.a]\nvalue = 1", "needs box, where or both"},
      {kGrid + "[region.a]\nbox = 0 1 1 0\nvalue = 1", "y0 = 1 is above y1 = 0"},
      {kGrid + "[constants]\na = b\nb = 1", "t.ini:6: constants.a: unknown name 'b'"},
      {kGrid + "[constants]\nx = 1\n[equation]\nsource = x", "both a constant and a variable"},
      {kGrid + "[probe]\nenergy = 0, 0", "t.ini:6: probe.energy: there is already a result"},
      {kGrid + "[solver]\nstop = count", "needs max_iterations"},
      {kGrid + "[solver]\nmax_iterations = -1", "must be at least 0"},
      {kGrid + "[solver]\nmax_iterations = 2.5", "must be a whole number"},
      {kGrid + "[expect]\nenergie = 1 +/- 0", "the nearest is 'energy'"},
      {kGrid + "[expect]\nenergy = 1", "0.25 +/- 1e-6"},
      {kGrid + "[output]\nfigure = maybe", "must be true or false"},
      {kProduct + "beta = 1", "t.ini:10: product.beta: beta is not 0, so the job needs a [c]"},
      {kProduct + "[a]\nfile = a.npy", "t.ini:4: a.shape: contradicts in/t.ini:11: a.file"},
      {kProduct + "[c]\nshape = 2^30, 2^30\nvalues = 0", "over the limit of 2^52 entries"},
  };
  for (const auto& entry : cases) testing::check_refused([&] { job_of(entry.first); }, entry.second);
  testing::check_refused([] { job_of(kGrid, {{"grid.cells", "0, 1"}}); }, "--grid.cells: must be at least 1");
  testing::check_refused([] { job_of(kGrid, {{"grid.unit", "m\n[x]"}}); }, "one line");
  testing::check_refused([] { job_of(kGrid, {{"grid.unit", "\xB5m"}}); }, "not UTF-8");
}

TEST_CASE("every declared key is read: nonsense in it is refused") {
  for (const SectionKeys& section : declared_sections()) {
    std::string name(section.name.substr(0, section.name.find(' ')));
    if (name.ends_with(kAnyName)) name.replace(name.find(kAnyName), kAnyName.size(), "xmin");
    for (const Key& key : section.keys) {
      if (key.type == KeyType::kText || key.type == KeyType::kInputPath || key.type == KeyType::kOutputPath) continue;
      const std::string full_name = name + "." + std::string(key.name == kAnyName ? "any" : key.name);
      std::vector<std::pair<std::string, std::string>> overrides;
      if (name == "region.xmin") overrides.emplace_back(name + ".where", "1");
      if (key.name == "ambient") overrides.emplace_back(name + ".transfer", "1");
      overrides.emplace_back(full_name, "?");
      testing::check_refused([&] { job_of(section.kinds[0] == JobKind::kLaplace ? kGrid : kProduct, overrides); },
                             "--" + full_name + ": ");
    }
  }
}

}  // namespace
}  // namespace halotile::io
