#include "tests/sweep/plain_problem.hpp"

#include <mpi.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>

namespace halotile::laplace::testing {
namespace {

template <class T>
RowTable<T> table_of(const PlainProblem& problem, const Box& owned, const Field& field) {
  RowTable<T> table(owned);
  if (owned.empty()) return table;
  std::vector<T> values(owned[0].size());
  for_each_point(Box::of({owned[0].begin, owned[0].begin + 1}, owned[1], owned[2]), [&](const Point& first) {
    std::transform(field.begin() + problem.index(first), field.begin() + problem.index(first) + owned[0].size(),
                   values.begin(), [](double value) { return static_cast<T>(value); });
    table.set_row(first[1], first[2], table.intern(values));
  });
  return table;
}

Box draw_box(Random& random, const Point& nodes) {
  Box box = Box::of_shape(nodes);
  for (int a = 0; a < kAxes; ++a) {
    if (random.flip()) box[a].begin = random.between(0, nodes[a] - 1);
    if (random.flip()) box[a].end = random.between(box[a].begin + 1, nodes[a]);
  }
  return box;
}

void cut_links_that_lead_nowhere(PlainProblem& problem) {
  for_each_point(Box::of_shape(problem.nodes), [&](const Point& node) {
    for (int a = 0; a < kAxes; ++a) {
      const bool wraps = problem.periodic[a] && problem.nodes[a] > 1;
      if (node[a] == problem.nodes[a] - 1 && !wraps) problem.link[a][problem.index(node)] = 0;
    }
  });
}

}  // namespace

PlainProblem::PlainProblem(const Point& nodes, const AxisFlags& periodic)
    : nodes(nodes),
      dimensions(nodes[2] == 1 ? 2 : 3),
      periodic(periodic),
      ground(product(nodes)),
      unknown(product(nodes), 1),
      rhs(product(nodes)),
      initial(product(nodes)) {
  link.fill(Field(product(nodes), 1));
  cut_links_that_lead_nowhere(*this);
  for_each_point(Box::of_shape(nodes), [&](const Point& node) {
    for (int a = 0; a < dimensions; ++a) {
      if (!periodic[a] && (node[a] == 0 || node[a] == nodes[a] - 1)) unknown[index(node)] = 0;
    }
  });
}

PlainProblem PlainProblem::draw(Random& random, const Point& nodes) {
  PlainProblem problem(nodes, {random.flip(), random.flip(), nodes[2] > 1 && random.flip()});
  if (random.flip()) std::ranges::fill(problem.unknown, 1);
  const auto paint = [&](Field& field, double low, double high, bool noisy) {
    if (random.flip()) return;
    const double value = random.real(low, high);
    for_each_point(draw_box(random, nodes),
                   [&](const Point& node) { field[problem.index(node)] = noisy ? random.real(low, high) : value; });
  };
  for (Field& links : problem.link) paint(links, 0.1, 3, random.between(0, 3) == 0);
  cut_links_that_lead_nowhere(problem);
  paint(problem.ground, 0, 1, false);
  paint(problem.rhs, -1, 1, random.flip());
  if (random.flip()) {
    for_each_point(draw_box(random, nodes), [&](const Point& node) {
      if (random.between(0, 9) == 0) problem.unknown[problem.index(node)] = 0;
    });
  }
  for (double& value : problem.initial) value = static_cast<float>(random.real(-1, 1));
  return problem;
}

Index PlainProblem::index(const Point& node) const {
  Point inside = node;
  for (int a = 0; a < kAxes; ++a) {
    if (node[a] < 0 || node[a] >= nodes[a]) inside[a] = wrap(node[a], nodes[a]);
  }
  return dot(inside, dense_strides(nodes));
}

Field PlainProblem::sweep(const Field& u, double weight) const {
  Field next = u;
  for_each_point(Box::of_shape(nodes), [&](const Point& node) {
    const Index here = index(node);
    double sum = rhs[here];
    double diagonal = ground[here];
    for (int a = 0; a < dimensions; ++a) {
      Point neighbour = node;
      neighbour[a] = node[a] - 1;
      const Index lower = index(neighbour);
      neighbour[a] = node[a] + 1;
      sum += link[a][lower] * u[lower] + link[a][here] * u[index(neighbour)];
      diagonal += link[a][lower] + link[a][here];
    }
    if (unknown[here] != 0 && diagonal > 0) next[here] += weight * (sum / diagonal - u[here]);
  });
  return next;
}

NodeGrid PlainProblem::grid(const ProcessGrid& processes) const {
  return {node_layout(nodes, processes), dimensions, periodic};
}

ProcessGrid PlainProblem::draw_processes(Random& random, int ranks) const {
  const ProcessGrid processes = random.process_grid(ranks);
  return dimensions == 3 ? processes : ProcessGrid{processes[0], processes[1] * processes[2], 1};
}

template <class T>
Network<T> PlainProblem::network(const Context& context, const NodeGrid& grid) const {
  const Box owned = grid.layout.box(context.rank());
  Network<T> network{grid, {}, table_of<T>(*this, owned, ground), table_of<std::uint8_t>(*this, owned, unknown)};
  for (int a = 0; a < kAxes; ++a) network.link[a] = table_of<T>(*this, owned, link[a]);
  return network;
}

System PlainProblem::system(const Context& context, const NodeGrid& grid) const {
  return {network<double>(context, grid), {1, 1, 1}, table_of<double>(*this, grid.layout.box(context.rank()), rhs)};
}

template <class T>
Array<T> PlainProblem::array(const Context& context, const NodeGrid& grid, Index depth, const Field& field) const {
  Array<T> array(context, grid.layout, grid.halo(depth));
  const View<T> entries = array.with_halo();
  Box inside = entries.box;
  for (int a = 0; a < kAxes; ++a) {
    if (!periodic[a]) inside[a] = intersect(inside[a], Range{0, nodes[a]});
  }
  for_each_point(inside, [&](const Point& node) { entries[node] = static_cast<T>(field[index(node)]); });
  return array;
}

template <class T>
Field PlainProblem::gather(const Context& context, const Array<T>& array) const {
  Field field(product(nodes));
  const View<const T> owned = array.owned();
  for_each_point(owned.box, [&](const Point& node) { field[index(node)] = owned[node]; });
  MPI_Allreduce(MPI_IN_PLACE, field.data(), static_cast<int>(field.size()), MPI_UINT64_T, MPI_BOR, context.comm());
  return field;
}

template Network<float> PlainProblem::network(const Context&, const NodeGrid&) const;
template Network<double> PlainProblem::network(const Context&, const NodeGrid&) const;
template Array<float> PlainProblem::array(const Context&, const NodeGrid&, Index, const Field&) const;
template Array<double> PlainProblem::array(const Context&, const NodeGrid&, Index, const Field&) const;
template Field PlainProblem::gather(const Context&, const Array<float>&) const;
template Field PlainProblem::gather(const Context&, const Array<double>&) const;

double largest_difference(const Field& a, const Field& b) {
  double largest = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (std::isnan(a[i] - b[i])) return std::numeric_limits<double>::infinity();
    largest = std::max(largest, std::abs(a[i] - b[i]));
  }
  return largest;
}

bool same_bits(const Field& a, const Field& b) {
  return a.size() == b.size() && std::memcmp(a.data(), b.data(), a.size() * sizeof(double)) == 0;
}

}  // namespace halotile::laplace::testing
