#include "io/job/keys.hpp"

#include <algorithm>
#include <string>

#include "io/job/text.hpp"

namespace halotile::io {
namespace {

using enum JobKind;
using enum KeyType;

constexpr Key kDataset{"dataset", kText, "", "The array's name in the file, if it holds several."};

// clang-format off
std::vector<SectionKeys> shared_sections() { return {
  {"job", {kLaplace, kMatmul}, "What to compute.", {
    {"kind", kKeyword, "", "A field problem or a matrix product. Required.", "laplace matmul"}}},
  {"constants", {kLaplace, kMatmul}, "Names for numbers, usable in every expression.", {
    {kAnyName, kNumber, "", "May use the constants above it."}}},
  {"result", {kLaplace, kMatmul}, "Further numbers to report.", {
    {kAnyName, kNumber, "", "May use constants, the job's results and the lines above it."}}},
  {"expect", {kLaplace, kMatmul}, "Checks on results. If one fails, the exit code is 4.", {
    {kAnyName, kExpectation, "", "The result NAME must lie within the absolute tolerance of the value. NaN fails."}}},
  {"parallel", {kLaplace, kMatmul}, "How the work is spread. The defaults suit most machines.", {
    {"threads", kCount, "", "Threads in each rank. Default: OMP_NUM_THREADS, else the rank's share of its cores."},
    {"grid", kCounts, "", "Ranks along x, y[, z], or along rows, columns[, layers]. Default: chosen for the job."},
    {"memory", kBytes, "", "The most that one rank may allocate. Default: its share of the host or cgroup."},
    {"simd", kText, "auto", "The instruction set, such as avx2 or scalar. auto takes the best that this CPU has."},
    {"halo", kKeyword, "auto", "Halos travel as messages, or as puts between fences.", "auto nonblocking one-sided"},
    {"halo_depth", kCount, "", "Sweeps that one halo exchange feeds. Default: chosen for the block size."},
    {"reduce", kKeyword, "auto", "How a product's layers are summed.", "auto mpi tree"},
    {"tree_arity", kCount, "2", "Children of a rank in that tree."},
    {"alltoall", kKeyword, "auto", "How a matrix changes its layout.", "auto direct mesh hypercube"}}},
  {"output", {kLaplace, kMatmul}, "The HDF5 file and the files beside it.", {
    {"file", kOutputPath, "", "Default: the job file's name with .h5, in the working directory."},
    {"overwrite", kFlag, "false", "Replace files that halotile did not write, and start afresh despite a checkpoint."},
    {"compress", kCount, "0", "The deflate level, 0 to 9."},
    {"figure", kFlag, "true", "Draw the answer in NAME.svg."},
    {"trace", kFlag, "false", "Write a timeline of all ranks and threads to NAME.trace.json."}}},
}; }

std::vector<SectionKeys> laplace_sections() { return {
  {"grid", {kLaplace}, "The box and its cells. The unknowns sit on the cells' corners.", {
    {"cells", kCounts, "", "nx, ny[, nz]. Default: one cell for each value of the first field."},
    {"x", kNumbers, "0, 1", "The box's low and high x."},
    {"y", kNumbers, "0, 1", "Its low and high y."},
    {"z", kNumbers, "0, 1", "Its low and high z, in 3-D."},
    {"periodic", kKeywords, "", "Axes that wrap around.", "x y z"},
    {"unit", kText, "", "A label for lengths."}}},
  {"equation", {kLaplace}, "-div(k grad u) = f, wherever no region says otherwise.", {
    {"conductivity", kFunction, "1", "k, taken at cell centres. 0 makes a hole."},
    {"source", kFunction, "0", "f, for each unit of volume."},
    {"initial", kFunction, "0", "The first guess."},
    {"unit", kText, "", "A label for u."}}},
  {"field.NAME", {kLaplace}, "Data on the grid. NAME becomes a variable of functions.", {
    {"file", kInputPath, "", "An array with a value for each cell or each node, or a PNG image. Required."},
    kDataset}},
  {"boundary.NAME", {kLaplace}, "One condition on faces of the box. Other faces are insulated.", {
    {"faces", kKeywords, "", "Default: the face called NAME.", "xmin xmax ymin ymax zmin zmax all"},
    {"where", kFunction, "", "Only the part of the faces where this is true."},
    {"value", kFunction, "", "Fixes u."},
    {"flux", kFunction, "", "Fixes the inward flux, k du/dn."},
    {"transfer", kFunction, "", "Convection: the inward flux is transfer * (ambient - u)."},
    {"ambient", kFunction, "", "Goes with transfer."}}},
  {"region.NAME", {kLaplace}, "An electrode, a material or a fluid inside the box. Later regions cover earlier ones.", {
    {"box", kNumbers, "", "x0, x1, y0, y1[, z0, z1], edges included."},
    {"where", kFunction, "", "The region is where this is true, within its box if it has one."},
    {"value", kFunction, "", "An electrode: fixes u."},
    {"conductivity", kFunction, "", "A material: replaces k. 0 makes a hole."},
    {"source", kFunction, "", "A material: replaces f."},
    {"transfer", kFunction, "", "A fluid: a hole whose surface takes in transfer * (ambient - u)."},
    {"ambient", kFunction, "", "Goes with transfer."}}},
  {"solver", {kLaplace}, "The method, and when it stops.", {
    {"method", kKeyword, "multigrid", "Conjugate gradients with multigrid, or plain sweeps.", "multigrid jacobi"},
    {"stop", kKeyword, "error", "What must reach the tolerance: the estimated error over the range of u, the relative "
     "residual, or the largest change in a step. count runs exactly max_iterations.", "error residual change count"},
    {"tolerance", kNumber, "1e-10", "The bound on that measure."},
    {"max_iterations", kCount, "", "Default: 200 for multigrid, no limit for Jacobi."},
    {"weight", kNumber, "", "Jacobi's damping, above 0 and at most 1. Default: 1, or less if 1 would not converge."},
    {"time_limit", kNumber, "", "Seconds from the start of the run, after which it saves a checkpoint and exits 3."}}},
  {"checkpoint", {kLaplace}, "Saved states, for --resume.", {
    {"every", kNumber, "600", "Seconds between checkpoints. 0 turns the timer off."}}},
  {"probe", {kLaplace}, "Points at which to report u.", {
    {kAnyName, kNumbers, "", "x, y[, z]. Interpolated between the nodes."}}},
  {"output", {kLaplace}, "What a field problem writes.", {
    {"fields", kKeywords, "u", "The arrays in the file.", "u flux conductivity"}}},
}; }

std::vector<SectionKeys> matmul_sections() { return {
  {"a b c", {kMatmul}, "The matrices of C = alpha op(A) op(B) + beta C, read or generated.", {
    {"file", kInputPath, "", "HDF5, netCDF-4, MATLAB v7.3, .npy or Matrix Market."},
    kDataset,
    {"shape", kCounts, "", "Rows, columns of a generated matrix, as stored."},
    {"values", kEntries, "", "Its entries."},
    {"imag", kEntries, "", "Their imaginary parts."},
    {"seed", kCount, "0", "Chooses the values of random."},
    {"transpose", kFlag, "false", "Use the transpose."},
    {"conjugate", kFlag, "false", "Use the complex conjugate."}}},
  {"b", {kMatmul}, "For products such as A times its transpose.", {
    {"same_as", kKeyword, "", "B is A as stored, in place of a file or a shape.", "a"}}},
  {"product", {kMatmul}, "The arithmetic and the algorithm.", {
    {"alpha", kNumber, "1", "Scales the product."},
    {"beta", kNumber, "0", "Scales [c], which is not read if this is 0."},
    {"type", kKeyword, "auto", "auto follows NumPy's promotion, but multiplies integers exactly in int64.",
     "auto float32 float64 complex64 complex128 int64"},
    {"algorithm", kKeyword, "auto", "auto takes the fastest that fits in memory.", "auto cannon 2.5d 3d summa 1d"},
    {"layers", kCount, "", "Layers of the process grid, each with a share of k. Default: chosen for the job."},
    {"fast", kFlag, "false", "Allow Strassen-type steps. Their error is bounded by norm, not entry by entry."},
    {"check", kFlag, "true", "Test C against products with random vectors."}}},
  {"output", {kMatmul}, "What a product writes.", {
    {"operands", kFlag, "false", "Write /A and /B, as stored, beside /C."}}},
}; }
// clang-format on

}  // namespace

std::string_view name_of(JobKind kind) { return kind == kLaplace ? "laplace" : "matmul"; }

const std::vector<SectionKeys>& declared_sections() {
  static const std::vector<SectionKeys> kSections = [] {
    std::vector<SectionKeys> all = shared_sections();
    std::ranges::move(laplace_sections(), std::back_inserter(all));
    std::ranges::move(matmul_sections(), std::back_inserter(all));
    return all;
  }();
  return kSections;
}

std::vector<Key> keys_of(std::string_view section, JobKind kind) {
  const std::size_t dot = section.find('.');
  std::string pattern(section.substr(0, dot));
  if (dot != std::string_view::npos) pattern.append(".").append(kAnyName);
  std::vector<Key> keys;
  for (const SectionKeys& declared : declared_sections()) {
    if (std::ranges::count(declared.kinds, kind) > 0 && std::ranges::count(split_words(declared.name), pattern) > 0) {
      keys.insert(keys.end(), declared.keys.begin(), declared.keys.end());
    }
  }
  return keys;
}

}  // namespace halotile::io
