#include "solvers/laplace/problem/gaps.hpp"

#include <algorithm>
#include <mutex>

#include "solvers/laplace/problem/tracer.hpp"

namespace halotile::laplace {
namespace {

// A shorter gap is none: surfaces are found to kTouching, and a box reaches as much beyond its sides.
constexpr double kShortestGap = 4 * kTouching;

// Links that touch owned nodes. They are traced within the grid; across a periodic seam, `shift` leads back.
struct Patch {
  Lines lines;
  Point shift{};
};

std::vector<Patch> patches_of(const Scene& scene, int axis) {
  std::vector<Patch> patches{{{axis, scene.owned}}};
  patches[0].lines.lowers[axis] =
      intersect(Range{scene.owned[axis].begin - 1, scene.owned[axis].end}, {0, scene.mesh.cells()[axis]});
  for (int a = 0; a < kAxes; ++a) {
    if (!scene.mesh.periodic(a) || !scene.owned[a].contains(0)) continue;
    const Index cells = scene.mesh.cells()[a];
    for (std::size_t i = patches.size(); i-- > 0;) {
      Patch image = patches[i];
      image.lines.lowers[a] = a == axis ? Range{cells - 1, cells} : Range{cells, cells + 1};
      image.shift[a] = -cells;
      patches.push_back(image);
    }
  }
  return patches;
}

// The lines of a patch that come near the electrode's box.
Lines near(Lines lines, const Rule& electrode) {
  Box box = electrode.parts[0].nodes;
  --box[lines.axis].begin;
  lines.lowers = intersect(lines.lowers, box);
  return lines;
}

// Whether a link only cuts a sliver off a body that the nodes resolve. Leaving that out keeps the second order.
bool grazes(const Tracer& tracer, int dimensions, int axis, const Passage& passage) {
  for (int across = 0; across < dimensions; ++across) {
    for (const int inward : {-1, 1}) {
      const Point beside = step(passage.lower, across, inward);
      if (across == axis || !tracer.points().contains(beside)) continue;
      const auto aside = [&](double distance) {
        Position place = tracer.place(passage.lower, axis, (passage.at.low + passage.at.high) / 2);
        place[across] = tracer.place(passage.lower, across, inward * distance)[across];
        return place;
      };
      const std::array places{tracer.place(beside), tracer.place(beside, axis, 1), aside(1), aside(0.5), aside(-0.5)};
      const std::vector<bool> inside = tracer.contains(places.size(), [&](std::size_t i) { return places[i]; });
      if ((inside[0] || inside[1]) && inside[2] && inside[3] && !inside[4]) return true;
    }
  }
  return false;
}

// The stretch of a link that lies in an electrode.
struct Cover {
  Point lower;
  int axis;
  Interval at;
  Label electrode;
};

// Finds what all electrodes cover of those links of a patch that one of them splits.
class CoverSearch {
 public:
  CoverSearch(const Scene& scene, const Patch& patch, std::vector<Cover>& covers)
      : scene_(scene), patch_(patch), axis_(patch.lines.axis), covers_(covers) {}

  void run(std::span<const Label> electrodes) {
    std::vector<std::vector<Point>> split_by;
    std::vector<Point> split;
    for (const Label label : electrodes) {
      std::ranges::copy(split_by.emplace_back(split_links(label)), std::back_inserter(split));
    }
    sort_without_repeats(split);
    for (std::size_t i = 0; i < electrodes.size(); ++i) {
      const Box box = near(patch_.lines, scene_.model.rules[electrodes[i]]).lowers;
      std::vector<Point> others;
      std::ranges::copy_if(split, std::back_inserter(others), [&](const Point& lower) {
        return box.contains(lower) && !std::ranges::binary_search(split_by[i], lower);
      });
      cover(electrodes[i], others);
    }
  }

 private:
  // Covers the links that pass through the electrode, which contains neither of their nodes, and returns them in order.
  std::vector<Point> split_links(Label label) {
    const Rule& electrode = scene_.model.rules[label];
    const bool varies = electrode.where && electrode.where->varies(axis_);
    const bool thin_box = electrode.parts[0].nodes[axis_].empty();
    if (!thin_box && !(varies && is_traceable(electrode))) return {};
    const Tracer tracer(scene_, electrode);
    const auto is_sliver = [&](const Passage& part) { return grazes(tracer, scene_.mesh.dimensions(), axis_, part); };
    std::vector<Point> split;
    tracer.for_each_doubtful_line(near(patch_.lines, electrode), [&](std::span<const TracedLine> lines) {
      std::vector<Point> outside;
      for (const auto& [lower, inside] : lines) {
        if (!inside[0] && !inside[1]) outside.push_back(lower);
      }
      const std::vector<Passage> passages = tracer.passages(axis_, outside);
      for (const auto link : groups_of(std::span(passages), &Passage::lower)) {
        if (std::ranges::all_of(link, is_sliver)) continue;
        const std::lock_guard lock(mutex_);
        split.push_back(link[0].lower);
        add(label, link);
      }
    });
    std::ranges::sort(split);
    return split;
  }

  void cover(Label label, std::span<const Point> links) {
    const Tracer tracer(scene_, scene_.model.rules[label]);
    const auto cover_share = [&](Range share, int /*thread*/) {
      for (Index first = share.begin; first < share.end; first += kBlock) {
        const auto passages = tracer.passages(axis_, links.subspan(first, std::min(kBlock, share.end - first)));
        const std::lock_guard lock(mutex_);
        add(label, passages);
      }
    };
    scene_.context.parallel_for(std::ssize(links), cover_share, kBlock);
  }

  void add(Label label, std::span<const Passage> passages) {
    for (auto [lower, at] : passages) {
      for (int a = 0; a < kAxes; ++a) lower[a] += patch_.shift[a];
      covers_.push_back({lower, axis_, at, label});
    }
  }

  const Scene& scene_;
  const Patch& patch_;
  int axis_;
  std::vector<Cover>& covers_;
  std::mutex mutex_;
};

// By link, and along it.
std::vector<Cover> find_covers(const Scene& scene) {
  const std::vector<Label> electrodes = scene.model.labels(&Rule::cuts_links);
  std::vector<Cover> covers;
  for (int axis = 0; axis < scene.mesh.dimensions(); ++axis) {
    for (const Patch& patch : patches_of(scene, axis)) CoverSearch(scene, patch, covers).run(electrodes);
  }
  // Where two electrodes have one surface, the later wins.
  std::ranges::sort(covers, {}, [](const Cover& cover) {
    return std::tuple(place_of(cover.lower, cover.axis), cover.at.low, -int{cover.electrode}, cover.at.high);
  });
  return covers;
}

// What the covers of one link leave of it.
void add_gaps(std::span<const Cover> covers, ThinParts& parts) {
  Gap gap{covers[0].lower, covers[0].axis};
  const auto end_gap = [&](Label electrode, double at) {
    gap.electrodes[1] = electrode;
    gap.at[1] = at;
    if (at - gap.at[0] > kShortestGap) return parts.gaps.push_back(gap);
    if (gap.electrodes[0] == 0) parts.touched.push_back({gap.node(0), electrode});
    if (electrode == 0) parts.touched.push_back({gap.node(1), gap.electrodes[0]});
  };
  for (const Cover& cover : covers) {
    end_gap(cover.electrode, cover.at.low);
    if (std::pair(cover.at.high, cover.electrode) < std::pair(gap.at[0], gap.electrodes[0])) continue;
    gap.electrodes[0] = cover.electrode;
    gap.at[0] = cover.at.high;
  }
  end_gap(0, 1);
}

}  // namespace

ThinParts find_thin_parts(const Scene& scene) {
  ThinParts parts;
  parts.links_met.resize(scene.model.rules.size());
  if (scene.owned.empty()) return parts;
  const std::vector<Cover> covers = find_covers(scene);
  for (const Cover& cover : covers) parts.links_met[cover.electrode] += scene.owned.contains(cover.lower) ? 1 : 0;
  const auto link_of = [](const Cover& cover) { return place_of(cover.lower, cover.axis); };
  for (const auto link : groups_of(std::span(covers), link_of)) add_gaps(link, parts);
  parts.gaps.shrink_to_fit();
  return parts;
}

bool has_gaps(std::span<const Gap> gaps, const Point& lower, int axis) {
  return std::ranges::binary_search(gaps, place_of(lower, axis), {},
                                    [](const Gap& gap) { return place_of(gap.lower, gap.axis); });
}

}  // namespace halotile::laplace
