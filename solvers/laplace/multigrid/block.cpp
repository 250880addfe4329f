#include "solvers/laplace/multigrid/block.hpp"

#include <algorithm>
#include <utility>

#include "solvers/laplace/multigrid/knob.hpp"

namespace halotile::laplace {
namespace {

double in_series(double a, double b) { return a > 0 ? a * (b / (a + b)) : 0; }

}  // namespace

void Aggregator::aggregate(const Block& block) {
  members_.clear();
  for (const Block::Node& node : block.nodes) {
    const double ground = node.ground[0] + node.ground[1] + node.ground[2];
    double diagonal = ground;
    for (const Block::Edge& edge : block.edges_of(node)) diagonal += edge.conductance;
    members_.push_back({static_cast<int>(members_.size()), -1, diagonal, 1, diagonal, ground, 0});
  }
  if (is_one_piece(block)) {
    for (Member& member : members_) member.group = 0;
    measure(block, 1);
  } else {
    measure(block, join_groups(block));
  }
}

// The usual case, quickly: each node has a strong link to an earlier one.
bool Aggregator::is_one_piece(const Block& block) const {
  if (members_.empty() || std::ssize(members_) > limits_.most_nodes) return false;
  double largest = 0;
  for (const Member& member : members_) largest = std::max(largest, member.diagonal);
  const double strong = largest / limits_.worst_quality;
  for (int i = 1; i < std::ssize(members_); ++i) {
    const auto edges = block.edges_of(block.nodes[i]);
    const auto holds = [&](const Block::Edge& e) { return e.inner >= 0 && e.inner < i && e.conductance >= strong; };
    if (std::none_of(edges.begin(), edges.end(), holds)) return false;
  }
  return true;
}

int Aggregator::best_partner(const Block& block, int group) {
  tied_.clear();
  for (int i = group; i >= 0; i = members_[i].next) {
    for (const Block::Edge& edge : block.edges_of(block.nodes[i])) {
      if (edge.inner == Block::kOutside || members_[edge.inner].group == group) continue;
      const int other = members_[edge.inner].group;
      if (members_[other].tie == 0) tied_.push_back(other);
      members_[other].tie += edge.conductance;
    }
  }
  int best = -1;
  double best_quality = limits_.worst_quality;
  const Member& self = members_[group];
  for (const int other : tied_) {
    Member& partner = members_[other];
    const double between = std::exchange(partner.tie, 0) + in_series(self.ground, partner.ground);
    const double quality = in_series(self.mass, partner.mass) / between;
    if (quality <= best_quality && self.size + partner.size <= limits_.most_nodes) {
      best = other;
      best_quality = quality;
    }
  }
  return best;
}

void Aggregator::join(int group, int partner) {
  const auto [first, second] = std::minmax(group, partner);
  int last = second;
  for (int i = second; i >= 0; i = members_[i].next) members_[last = i].group = first;
  members_[last].next = std::exchange(members_[first].next, second);
  members_[first].size += members_[second].size;
  members_[first].mass += members_[second].mass;
  members_[first].ground += members_[second].ground;
}

// Leaves the groups numbered from 0, and returns how many there are.
int Aggregator::join_groups(const Block& block) {
  const auto nodes = static_cast<int>(members_.size());
  for (bool joined = true; joined;) {
    joined = false;
    for (int group = 0; group < nodes; ++group) {
      const int partner = members_[group].group == group ? best_partner(block, group) : -1;
      if (partner < 0) continue;
      join(group, partner);
      joined = true;
    }
  }
  int count = 0;
  for (int i = 0; i < nodes; ++i) {
    members_[i].group = members_[i].group == i ? count++ : members_[members_[i].group].group;
  }
  return count;
}

void Aggregator::measure(const Block& block, int count) {
  aggregates_.assign(count, {});
  halves_.assign(count, {});
  for (int i = 0; i < std::ssize(members_); ++i) {
    const Block::Node& node = block.nodes[i];
    const int group = members_[i].group;
    Halves& halves = halves_[group];
    // The centre lies with the best conducting nodes, whose value the others follow.
    const double diagonal = members_[i].diagonal;
    for (int a = 0; a < kAxes; ++a) {
      halves.weight[direction_of(a, node.corner[a])] += diagonal * diagonal;
      halves.ground[direction_of(a, node.corner[a])] += node.ground[a];
    }
    for (const Block::Edge& edge : block.edges_of(node)) {
      if (edge.inner == Block::kOutside) {
        aggregates_[group].outward[edge.direction] += edge.conductance;
      } else if (edge.direction % 2 == 1 && members_[edge.inner].group == group) {
        halves.across[edge.direction / 2] += edge.conductance;
      }
    }
  }
  // The smoother has to remove what a long stretch overshoots.
  static const double kLongestStretch = knob("STRETCH", 1.0);
  for (int group = 0; group < count; ++group) {
    Aggregate& aggregate = aggregates_[group];
    const Halves& halves = halves_[group];
    for (Direction side = 0; side < kSameSite; ++side) {
      const double scale = halves.across[side / 2] * (halves.weight[side] + halves.weight[opposite(side)]);
      if (scale > 0) {
        const double leaving = aggregate.outward[side] + halves.ground[side];
        aggregate.stretch[side] = std::min(kLongestStretch, leaving * halves.weight[opposite(side)] / scale);
      }
      if (halves.ground[side] > 0) aggregate.ground[side / 2] += halves.ground[side] / (1 + aggregate.stretch[side]);
    }
  }
}

}  // namespace halotile::laplace
