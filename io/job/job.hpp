// A validated job: what a job file and its overrides ask for, with the defaults filled in.
// Keywords stay words, in lower case and among their declared choices; src/app maps them to the solvers' enums.
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "io/job/document.hpp"
#include "io/job/expression.hpp"
#include "io/job/formulas.hpp"

namespace halotile::io {

struct ArrayReference {
  std::filesystem::path file;
  std::string dataset;  ///< Empty if the file holds one array.
  std::string origin;
};

struct LaplaceJob {
  using Interval = std::array<double, 2>;

  struct Field {
    std::string name;
    ArrayReference array;
  };
  struct Fixed {
    Expression value;
  };
  struct Flux {
    Expression inward;
  };
  struct Convection {
    Expression transfer;
    Expression ambient;
  };
  struct Material {
    std::optional<Expression> conductivity;
    std::optional<Expression> source;
  };
  struct Boundary {
    std::string name;
    std::vector<int> faces;  ///< 2 * axis for a low face, and one more for a high one.
    std::optional<Expression> where;
    std::variant<Fixed, Flux, Convection> condition;
    std::string origin;
  };
  struct Region {
    std::string name;
    std::vector<Interval> box;  ///< One for each axis, or none.
    std::optional<Expression> where;
    std::variant<Fixed, Material, Convection> content;
    std::string origin;
  };
  struct Probe {
    std::string name;
    std::array<double, 3> position;
    std::string origin;
  };
  struct Grid {
    std::vector<std::int64_t> cells;  ///< Two or three.
    std::array<Interval, 3> extent;
    std::array<bool, 3> periodic;
    std::string unit;
  };
  struct Equation {
    Expression conductivity;
    Expression source;
    Expression initial;
    std::string unit;
  };
  struct Solver {
    std::string method;
    std::string stop;
    std::optional<double> tolerance;  ///< None for the default, which rounding may excuse.
    std::optional<std::int64_t> max_iterations;
    std::optional<double> weight;
    std::optional<double> time_limit;
  };

  Grid grid;
  Equation equation;
  std::vector<Field> fields;
  std::vector<std::variant<Boundary, Region>> sections;  ///< In the order written.
  std::vector<Probe> probes;
  Solver solver;
  double checkpoint_every;
  std::vector<std::string> output_fields;
};

struct MatmulJob {
  struct Generated {
    std::int64_t rows;
    std::int64_t columns;
    Expression values;
    std::optional<Expression> imag;
    std::int64_t seed;
  };
  struct SameAsA {};
  struct Operand {
    std::variant<ArrayReference, Generated, SameAsA> source;
    bool transpose;
    bool conjugate;
    std::string origin;
  };

  Operand a;
  Operand b;
  std::optional<Operand> c;  ///< None if beta is 0.
  double alpha;
  double beta;
  std::string type;
  std::string algorithm;
  std::optional<int> layers;
  bool fast;
  bool check;
  bool write_operands;
};

struct Job {
  struct Parallel {
    std::optional<int> threads;
    std::vector<int> grid;  ///< Empty to have one chosen.
    std::optional<std::int64_t> memory;
    std::string simd;
    std::string halo;
    std::optional<int> halo_depth;
    std::string reduce;
    int tree_arity;
    std::string alltoall;
  };
  struct Output {
    std::filesystem::path file;
    bool overwrite;
    int compress;
    bool figure;
    bool trace;
  };

  std::variant<LaplaceJob, MatmulJob> work;
  Formulas formulas;
  Parallel parallel;
  Output output;
  std::vector<std::filesystem::path> inputs;  ///< The job file and every file that it names.
  Document document;                          ///< With absolute input paths, so that its text repeats the run.
};

/// The shape of an array in a file, x first.
using ShapeOf = std::function<std::vector<std::int64_t>(const ArrayReference&)>;

/// Throws InputError for the first fault. Touches no file, but calls `shape_of` if a field must give the grid its size.
Job read_job(Document document, const ShapeOf& shape_of);

/// Whether any of the job's values mentions a name. An override of a constant that none does is most likely a typo.
bool mentions(const Job& job, const std::string& name);

}  // namespace halotile::io
