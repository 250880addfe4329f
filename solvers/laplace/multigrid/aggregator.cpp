#include "solvers/laplace/multigrid/aggregator.hpp"

#include <algorithm>
#include <utility>

namespace halotile::laplace {
namespace {

// The whole blocks of one material have 4 or more, and must stay apart.
constexpr double kWorstQualityAcrossPlaces = 2;
// In one 3-D material it is 6, and 12 on an insulated face.
constexpr double kMostDiagonalOverLink = 16;
// The smoother has to remove what a long stretch overshoots.
constexpr double kLongestStretch = 1;
// Of the drop along the tie of a node that hangs on a better conductor; the rest is shared with its neighbours.
constexpr double kHangingShare = 0.5;

double in_series(double a, double b) { return a > 0 ? a * (b / (a + b)) : 0; }

}  // namespace

void Aggregator::aggregate(const Block& block) {
  members_.clear();
  for (int i = 0; i < std::ssize(block.nodes); ++i) {
    const double ground = block.nodes[i].ground[0] + block.nodes[i].ground[1] + block.nodes[i].ground[2];
    double diagonal = ground;
    for (const Block::Edge& edge : block.edges_of(i)) diagonal += edge.conductance;
    members_.push_back({i, -1, diagonal, 1, diagonal, ground, 0});
  }
  even_ = is_even(block);
  if (even_) {
    for (Member& member : members_) member.group = 0;
    measure(block, members_.empty() ? 0 : 1);
  } else {
    measure(block, join_groups(block));
  }
}

// The usual case, quickly: one place, where each node has a strong link to an earlier one.
bool Aggregator::is_even(const Block& block) const {
  if (std::ssize(members_) > limits_.most_nodes) return false;
  double largest = 0;
  for (const Member& member : members_) largest = std::max(largest, member.diagonal);
  const double strong = largest / std::min(2 * limits_.worst_quality, kMostDiagonalOverLink);
  for (int i = 1; i < std::ssize(members_); ++i) {
    const auto edges = block.edges_of(i);
    const auto holds = [&](const Block::Edge& e) { return e.inner >= 0 && e.inner < i && e.conductance >= strong; };
    if (block.nodes[i].place != block.nodes[0].place || std::none_of(edges.begin(), edges.end(), holds)) return false;
  }
  return true;
}

int Aggregator::best_partner(const Block& block, int group, bool across_places) {
  tied_.clear();
  for (int i = group; i >= 0; i = members_[i].next) {
    for (const Block::Edge& edge : block.edges_of(i)) {
      if (edge.inner == Block::kOutside || members_[edge.inner].group == group) continue;
      const int other = members_[edge.inner].group;
      if (members_[other].tie == 0) tied_.push_back(other);
      members_[other].tie += edge.conductance;
    }
  }
  // Ground ties groups too, such as those on the two sides of a thin electrode.
  for (int other = 0; other < std::ssize(members_) && members_[group].ground > 0 && !across_places; ++other) {
    const Member& member = members_[other];
    if (other != group && member.group == other && member.ground > 0 && member.tie == 0) tied_.push_back(other);
  }
  int best = -1;
  double best_quality = across_places ? kWorstQualityAcrossPlaces : limits_.worst_quality;
  const Member& self = members_[group];
  for (const int other : tied_) {
    Member& partner = members_[other];
    const double tie = std::exchange(partner.tie, 0);
    if (self.size + partner.size > limits_.most_nodes) continue;
    if (!across_places && block.nodes[other].place != block.nodes[group].place) continue;
    const double quality = in_series(self.mass, partner.mass) / (tie + in_series(self.ground, partner.ground));
    if (quality <= best_quality) {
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
  const auto join_best = [&](bool across_places) {
    bool joined = false;
    for (int group = 0; group < nodes; ++group) {
      const int partner = members_[group].group == group ? best_partner(block, group, across_places) : -1;
      if (partner < 0) continue;
      join(group, partner);
      joined = true;
    }
    return joined;
  };
  while (join_best(false)) {
  }
  join_best(true);

  int count = 0;
  for (int i = 0; i < nodes; ++i) {
    members_[i].group = members_[i].group == i ? count++ : members_[members_[i].group].group;
  }
  return count;
}

Stretches Aggregator::stretches_at(const Block& block, int node) const {
  const Member& self = members_[node];
  std::array<double, kNoDirection + 1> leaving{};
  std::array<double, kNoDirection + 1> to_centre{};
  double tie = 0;
  for (const Block::Edge& edge : block.edges_of(node)) {
    if (edge.inner == Block::kOutside || members_[edge.inner].group != self.group) {
      leaving[edge.heading] += edge.conductance;
      continue;
    }
    // The centre lies nearer to the better conducting end, whose value the other follows.
    const double ratio = self.diagonal / members_[edge.inner].diagonal;
    to_centre[opposite(edge.heading)] += edge.conductance * (1 + ratio * ratio);
    tie += edge.conductance;
  }
  Stretches stretches{};
  if (tie == 0) return stretches;

  // A poor conductor that hangs on a good one is far from the centre whichever way its links leave.
  const double hanging = 1 - self.diagonal / members_[aggregates_[self.group].centre].diagonal;
  const double least =
      hanging > 0 ? std::min(kHangingShare * hanging * hanging * (self.diagonal / tie - 1), kLongestStretch) : 0;
  stretches.fill(static_cast<float>(std::max(least, 0.0)));
  for (Direction heading = 0; heading < kNoDirection; ++heading) {
    if (to_centre[heading] == 0) continue;
    const double stretch = (leaving[heading] + block.nodes[node].ground[heading / 2]) / to_centre[heading];
    stretches[heading] = std::max(stretches[heading], static_cast<float>(std::min(stretch, kLongestStretch)));
  }
  return stretches;
}

void Aggregator::measure(const Block& block, int count) {
  aggregates_.assign(count, {.centre = -1});
  for (int i = 0; i < std::ssize(members_); ++i) {
    int& centre = aggregates_[members_[i].group].centre;
    if (centre < 0 || members_[i].diagonal > members_[centre].diagonal) centre = i;
  }
  stretches_.clear();
  for (int i = 0; i < std::ssize(members_); ++i) {
    const Stretches& stretches = stretches_.emplace_back(stretches_at(block, i));
    for (int a = 0; a < kAxes; ++a) {
      const double ground = block.nodes[i].ground[a];
      if (ground == 0) continue;
      const float stretch = std::max(stretches[direction_of(a, 0)], stretches[direction_of(a, 1)]);
      aggregates_[members_[i].group].ground[a] += ground / (1 + stretch);
    }
  }
}

}  // namespace halotile::laplace
