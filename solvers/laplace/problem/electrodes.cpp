#include "solvers/laplace/problem/electrodes.hpp"

#include <algorithm>
#include <mutex>

#include "solvers/laplace/problem/survey.hpp"

namespace halotile::laplace {
namespace {

using Sounding = ElectrodeSurfaces::Sounding;

// Enough to find a surface to within half of kTouching.
constexpr int kSurfaceSteps = 30;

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

// The ends of a row's contacts that lie in the electrode's box.
void list_ends(const Scene& scene, Label electrode, Index y, Index z, std::span<const Contact> contacts,
               std::vector<Sounding>& ends) {
  const Box& nodes = scene.model.rules[electrode].parts[0].nodes;
  for (std::int32_t place = 0; place < std::ssize(contacts); ++place) {
    const Contact& contact = contacts[place];
    scene.mesh.for_each_image({contact.x, y, z}, contact.axis, [&](const Site& image) {
      for (const std::uint8_t end : {0, 1}) {
        if (contact.holders[end] == 0) continue;
        const Sounding link{
            scene.mesh.position(image), 0, place, electrode, static_cast<std::uint8_t>(contact.axis), end};
        if (nodes.contains(site_at(link.at(0)).cell)) ends.push_back(link);
      }
    });
  }
}

// Those of a row's contacts that start in one of the electrodes and leave it.
void list_soundings(const Scene& scene, std::span<const Label> electrodes, Index y, Index z,
                    std::span<const Contact> contacts, std::vector<Sounding>& soundings) {
  std::vector<Sounding> ends;
  for (const Label electrode : electrodes) {
    ends.clear();
    list_ends(scene, electrode, y, z, contacts, ends);
    for (Index first = 0; first < std::ssize(ends); first += kBlock) {
      const auto links = std::span(ends).subspan(first, std::min(kBlock, std::ssize(ends) - first));
      const Survey survey(scene.sampler, scene.model.rules[electrode], links.size());
      const auto starts_inside = survey.inside([&](std::size_t i) { return links[i].at(2 * kTouching); });
      const auto ends_inside = survey.inside([&](std::size_t i) { return links[i].at(1); });
      for (std::size_t i = 0; i < links.size(); ++i) {
        if (starts_inside[i] && !ends_inside[i]) soundings.push_back(links[i]);
      }
    }
  }
  std::ranges::stable_sort(soundings, {}, &Sounding::contact);
}

void sound(const Survey& survey, std::span<Sounding* const> links) {
  if (survey.region().where) {
    const auto depths = survey.crossings(0, 1, kSurfaceSteps, [&](std::size_t i, double t) { return links[i]->at(t); });
    for (std::size_t i = 0; i < links.size(); ++i) links[i]->depth = depths[i];
    return;
  }
  for (Sounding* link : links) {
    const Interval& box = (*survey.region().box)[link->axis];
    link->depth = link->end == 0 ? box.high - link->lower[link->axis] : link->lower[link->axis] + 1 - box.low;
  }
}

}  // namespace

ElectrodeSurfaces::ElectrodeSurfaces(const Scene& scene, const RowLists<Contact>& contacts, const Box& reach)
    : scene_(scene), contacts_(contacts), reach_(reach) {
  const std::vector<Label> electrodes = scene.model.labels(&Rule::cuts_links);
  if (electrodes.empty()) return;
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
  soundings_ = {scene.context, reach, key, [&](Index y, Index z, std::vector<Sounding>& soundings) {
                  list_soundings(scene, near_row(scene, electrodes, y, z), y, z, contacts.row(y, z), soundings);
                }};
  survey_items(scene, soundings_, sound);
}

std::vector<NodeEdit<Label>> ElectrodeSurfaces::nodes_on_them() const {
  std::vector<NodeEdit<Label>> found;
  std::mutex mutex;
  for_each_row(scene_.context, reach_, [&](Index y, Index z, int /*thread*/) {
    for (const Sounding& link : soundings_.row(y, z)) {
      if (link.depth < 1 - kTouching) continue;
      const Contact& contact = contacts_.row(y, z)[link.contact];
      if (contact.holders[1 - link.end] != 0) continue;
      const std::lock_guard lock(mutex);
      found.push_back({step({contact.x, y, z}, link.axis, 1 - link.end), link.region});
    }
  });
  return found;
}

RowLists<Cut> ElectrodeSurfaces::cuts() const {
  if (soundings_.distinct().empty()) return {};
  const auto key = [&](Index y, Index z, RowKey& list) { list.push_back(soundings_.row(y, z).data()); };
  return {scene_.context, reach_, key, [&](Index y, Index z, std::vector<Cut>& cuts) {
            const auto links = soundings_.row(y, z);
            for (auto link = links.begin(); link != links.end();) {
              const std::int32_t place = link->contact;
              const Contact& contact = contacts_.row(y, z)[place];
              Cut cut{contact.x, contact.axis};
              for (; link != links.end() && link->contact == place; ++link) {
                if (link->depth < cut.depths[link->end]) continue;
                cut.depths[link->end] = link->depth;
                cut.electrodes[link->end] = link->region;
              }
              // Between electrodes that touch there is no gap to measure, and the link stays whole.
              const bool touching = contact.holders[0] != 0 && contact.holders[1] != 0 && cut.length() <= 4 * kTouching;
              if (!touching) cuts.push_back(cut);
            }
          }};
}

}  // namespace halotile::laplace
