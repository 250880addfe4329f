#include <algorithm>
#include <utility>

#include "halotile/error.hpp"
#include "halotile/layout.hpp"

namespace halotile {

AxisSplit AxisSplit::blocks(Index extent, int parts, Index granule) {
  if (extent < 0 || parts < 1 || granule < 1) {
    throw InputError("a block layout needs an extent of 0 or more, and a part count and granule of 1 or more");
  }
  std::vector<Index> cuts(parts + 1, 0);
  for (int part = 0; part < parts; ++part) cuts[part + 1] = even_share(extent, parts, part, granule).end;
  return at(std::move(cuts));
}

AxisSplit AxisSplit::at(std::vector<Index> cuts) {
  if (cuts.size() < 2 || cuts.front() != 0 || !std::is_sorted(cuts.begin(), cuts.end())) {
    throw InputError("a layout needs two or more cuts that start at 0 and never fall");
  }
  AxisSplit split;
  split.extent_ = cuts.back();
  split.parts_ = static_cast<int>(cuts.size()) - 1;
  split.cuts_ = std::move(cuts);
  return split;
}

AxisSplit AxisSplit::cyclic(Index extent, int parts, Index block, int first_part) {
  if (extent < 0 || block < 1 || first_part < 0 || first_part >= parts) {
    throw InputError(
        "a cyclic layout needs an extent of 0 or more, a block of 1 or more, and a first part that exists");
  }
  if (parts == 1) return at({0, extent});
  AxisSplit split;
  split.extent_ = extent;
  split.parts_ = parts;
  split.cuts_.clear();
  split.block_ = block;
  split.phase_ = first_part * block;
  return split;
}

Index AxisSplit::count_below(int part, Index index) const {
  if (!is_cyclic()) return std::clamp(index, cuts_[part], cuts_[part + 1]) - cuts_[part];
  const Index round = block_ * parts_;
  const auto below = [&](Index i) {
    return i / round * block_ + std::clamp<Index>(i % round - part * block_, 0, block_);
  };
  return below(index + phase_) - below(phase_);
}

std::vector<Range> AxisSplit::ranges(int part) const {
  if (!is_cyclic()) return range(part).empty() ? std::vector<Range>{} : std::vector{range(part)};
  std::vector<Range> owned;
  for (Index begin = part * block_ - phase_; begin < extent_; begin += block_ * parts_) {
    const Range block = intersect(Range{begin, begin + block_}, Range{0, extent_});
    if (!block.empty()) owned.push_back(block);
  }
  return owned;
}

Range AxisSplit::range(int part) const { return {cuts_.at(part), cuts_.at(part + 1)}; }

AxisSplit::Place AxisSplit::locate(Index index) const {
  const auto part =
      static_cast<int>(is_cyclic() ? (index + phase_) / block_ % parts_
                                   : std::upper_bound(cuts_.begin(), cuts_.end(), index) - cuts_.begin() - 1);
  return {part, count_below(part, index)};
}

Index AxisSplit::global(int part, Index local) const {
  if (!is_cyclic()) return cuts_[part] + local;
  const Index from_first_block = local + std::clamp<Index>(phase_ - part * block_, 0, block_);
  return (from_first_block / block_ * parts_ + part) * block_ + from_first_block % block_ - phase_;
}

AxisSplit AxisSplit::window(Range window) const {
  if (window.begin < 0 || window.end > extent_ || window.end < window.begin) {
    throw InputError("a window reaches outside its array");
  }
  AxisSplit split = *this;
  split.extent_ = window.size();
  for (Index& cut : split.cuts_) cut = std::clamp(cut, window.begin, window.end) - window.begin;
  if (is_cyclic()) split.phase_ = (phase_ + window.begin) % (block_ * parts_);
  return split;
}

}  // namespace halotile
