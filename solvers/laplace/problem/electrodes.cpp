#include "solvers/laplace/problem/electrodes.hpp"

#include <algorithm>
#include <cmath>
#include <mutex>

#include "solvers/laplace/problem/bisect.hpp"

namespace halotile::laplace {
namespace {

// Enough to find a surface to within kTouching.
constexpr int kSurfaceSteps = 29;

// A link, seen from one of its ends.
struct LinkEnd {
  Site lower;
  int axis;
  int end;

  [[nodiscard]] Point node() const { return step(lower.cell, axis, end); }
  [[nodiscard]] Site at(double distance) const {
    Site site = lower;
    site.within[axis] = end == 0 ? distance : 1 - distance;
    return site;
  }
};

// The fraction of the link that the electrode takes from this end. It is 0 if it takes all or none.
double depth_in(const Sampler& sampler, const Rule& electrode, const LinkEnd& link) {
  const auto inside = [&](double distance) { return sampler.contains(electrode, link.at(distance)); };
  if (!inside(2 * kTouching) || inside(1)) return 0;
  if (electrode.where) return bisect(0, 1, kSurfaceSteps, inside);
  const Interval& box = (*electrode.box)[link.axis];
  const double face = link.end == 0 ? box.high : box.low;
  return link.end == 0 ? face - std::floor(face) : std::ceil(face) - face;
}

std::optional<Cut> cut_of(const Scene& scene, std::span<const Label> electrodes, const Point& lower,
                          const Contact& contact) {
  Cut cut{contact.x, contact.axis};
  for (const int end : {0, 1}) {
    if (contact.holders[end] == 0) continue;
    for (const Label label : electrodes) {
      double depth = 0;
      scene.mesh.for_each_image(lower, contact.axis, [&](const Site& image) {
        depth = std::max(depth, depth_in(scene.sampler, scene.model.rules[label], {image, contact.axis, end}));
      });
      if (depth == 0 || depth < cut.depths[end]) continue;
      cut.depths[end] = depth;
      cut.electrodes[end] = label;
    }
  }
  // Between electrodes that touch there is no gap to measure, and the link stays whole.
  const bool both_held = contact.holders[0] != 0 && contact.holders[1] != 0;
  if (cut.length() == 1 || (both_held && cut.length() <= 4 * kTouching)) return std::nullopt;
  return cut;
}

// The electrodes whose boxes come within a cell of the row.
std::vector<Label> near_row(const Scene& scene, std::span<const Label> electrodes, Index y, Index z) {
  std::vector<Label> near;
  std::ranges::copy_if(electrodes, std::back_inserter(near), [&](Label label) {
    const Box& nodes = scene.model.rules[label].parts[0].nodes;
    const auto within_a_cell = [&](int axis, Index index) {
      const Index at = scene.mesh.wrapped(axis, index);
      return nodes[axis].contains(at) || nodes[axis].contains(at + 1) || (at == 0 && scene.mesh.periodic(axis));
    };
    return within_a_cell(1, y) && within_a_cell(2, z);
  });
  return near;
}

}  // namespace

bool hold_nodes_on_surfaces(const Scene& scene, const RowLists<Contact>& contacts, const Box& reach,
                            RowTable<Label>& holders) {
  if (scene.model.labels(&Rule::cuts_links).empty()) return false;
  struct Found {
    Index row;
    Point node;
    Label holder;
    auto operator<=>(const Found&) const = default;
  };
  std::vector<Found> found;
  std::mutex mutex;
  for_each_row(scene.context, reach, [&](Index y, Index z, int /*thread*/) {
    for (const Contact& contact : contacts.row(y, z)) {
      const LinkEnd link{{{contact.x, y, z}}, contact.axis, contact.holders[0] == 0 ? 0 : 1};
      const Label other = contact.holders[1 - link.end];
      const Rule& rule = scene.model.rules[other];
      const Point node = link.node();
      if (contact.holders[link.end] != 0 || !rule.cuts_links() || !rule.where || !scene.owned.contains(node)) continue;
      if (!scene.sampler.contains(rule, link.at(kTouching))) continue;
      const std::lock_guard lock(mutex);
      found.push_back({row_number(scene.owned, node[1], node[2]), node, other});
    }
  });
  std::sort(found.begin(), found.end());
  const Range x = scene.owned[0];
  for (auto entry = found.begin(); entry != found.end();) {
    const Found first = *entry;
    const auto old = row_of(holders, first.node[1], first.node[2]).span(x);
    std::vector<Label> row(old.begin(), old.end());
    for (; entry != found.end() && entry->row == first.row; ++entry) row[entry->node[0] - x.begin] = entry->holder;
    holders.set_row(first.node[1], first.node[2], holders.intern(row));
  }
  return !found.empty();
}

RowLists<Cut> find_cuts(const Scene& scene, const RowLists<Contact>& contacts, const Box& reach) {
  const std::vector<Label> electrodes = scene.model.labels(&Rule::cuts_links);
  if (electrodes.empty()) return {};
  const auto key = [&](Index y, Index z, RowKey& list) {
    if (contacts.row(y, z).empty()) return;
    list.push_back(contacts.row(y, z).data());
    AxisFlags varies{};
    for (const Label label : near_row(scene, electrodes, y, z)) {
      const Rule& electrode = scene.model.rules[label];
      add_number(list, label);
      add_variation(varies, electrode.where);
      // At the ends of its box and at the seam of a periodic axis, rows differ from those between.
      for (const int a : {1, 2}) {
        const Index at = scene.mesh.wrapped(a, a == 1 ? y : z);
        const Range& nodes = electrode.parts[0].nodes[a];
        varies[a] = varies[a] || at == 0 || !nodes.contains(at) || !nodes.contains(at + 1);
      }
    }
    add_position(list, varies, y, z);
  };
  return {scene.context, reach, key, [&](Index y, Index z, std::vector<Cut>& cuts) {
            const std::vector<Label> near = near_row(scene, electrodes, y, z);
            for (const Contact& contact : contacts.row(y, z)) {
              if (const auto cut = cut_of(scene, near, {contact.x, y, z}, contact)) cuts.push_back(*cut);
            }
          }};
}

}  // namespace halotile::laplace
