#include "solvers/laplace/operator/row_table.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

namespace halotile::laplace {
namespace {

// Four independent chains make this several times as fast as std::hash; equal hashes are compared in full anyway.
std::uint64_t hash_of(std::span<const std::byte> bytes) {
  constexpr std::uint64_t kOdd = 0x9e3779b97f4a7c15;
  std::array<std::uint64_t, 4> chains{};
  const auto mix = [&](const std::byte* block, std::size_t count) {
    decltype(chains) words{};
    std::memcpy(words.data(), block, count);
    for (std::size_t i = 0; i < chains.size(); ++i) chains[i] = std::rotl((chains[i] ^ words[i]) * kOdd, 29) + 1;
  };
  for (; bytes.size() >= sizeof chains; bytes = bytes.subspan(sizeof chains)) mix(bytes.data(), sizeof chains);
  if (!bytes.empty()) mix(bytes.data(), bytes.size());
  return ((chains[0] * kOdd + chains[1]) * kOdd + chains[2]) * kOdd + chains[3];
}

struct HashOfList {
  std::size_t operator()(const std::vector<const void*>& list) const { return hash_of(std::as_bytes(std::span(list))); }
};

}  // namespace

RowPool::RowPool(Index width, Index margin, Index entry_bytes)
    : entry_bytes_(entry_bytes), margin_bytes_(margin * entry_bytes), row_bytes_((width + 2 * margin) * entry_bytes) {
  const std::byte* row = new_row();
  rows_by_hash_.emplace(hash_of({row, static_cast<std::size_t>(row_bytes_)}), row);
  zeros_ = row + margin_bytes_;
}

std::byte* RowPool::new_row() {
  const Index lead = round_up(margin_bytes_, kCacheLineBytes) + kCacheLineBytes;
  const Index slot = lead + round_up(row_bytes_ - margin_bytes_, kCacheLineBytes);
  if (std::ssize(unused_) < slot) {
    constexpr Index kLargestBlockBytes = Index{4} << 20;
    const Index rows = std::min(std::ssize(rows_by_hash_) / 2, kLargestBlockBytes / slot) + 1;
    unused_ = blocks_.emplace_back(rows * slot + kCacheLineBytes).span().first(rows * slot);
  }
  std::byte* row = unused_.data() + lead - margin_bytes_;
  unused_ = unused_.subspan(slot);
  return row;
}

const void* RowPool::intern(const void* values) {
  if (row_bytes_ == 0) return zeros_;
  const std::uint64_t hash = hash_of({static_cast<const std::byte*>(values), static_cast<std::size_t>(row_bytes_)});
  const std::lock_guard lock(mutex_);
  for (auto [entry, end] = rows_by_hash_.equal_range(hash); entry != end; ++entry) {
    if (std::memcmp(entry->second, values, row_bytes_) == 0) return entry->second + margin_bytes_;
  }
  std::byte* row = new_row();
  std::memcpy(row, values, row_bytes_);
  rows_by_hash_.emplace(hash, row);
  return row + margin_bytes_;
}

UntypedRowTable::UntypedRowTable(const Box& owned, const Point& halo, std::shared_ptr<RowPool> pool)
    : owned_(owned),
      box_(grow(owned, halo)),
      pool_(std::move(pool)),
      rows_(box_.empty() ? 0 : box_[1].size() * box_[2].size(), pool_->zeros()) {}

RowGroups::RowGroups(const Box& box, const Sources& sources) : box_(box) {
  if (box.empty()) return;
  group_of_row_.reserve(box[1].size() * box[2].size());
  std::unordered_map<std::vector<const void*>, std::int32_t, HashOfList> known;
  std::vector<const void*> list;
  auto last = known.end();
  for (Index z = box[2].begin; z < box[2].end; ++z) {
    for (Index y = box[1].begin; y < box[1].end; ++y) {
      list.clear();
      sources(y, z, list);
      if (last == known.end() || last->first != list) {
        last = known.try_emplace(list, static_cast<std::int32_t>(size())).first;
        if (last->second == size()) first_.push_back({box[0].begin, y, z});
      }
      group_of_row_.push_back(last->second);
    }
  }
}

void RowGroups::assign(UntypedRowTable& table, const std::function<const void*(Index)>& stored) const {
  if (box_.empty()) return;
  for (Index z = box_[2].begin; z < box_[2].end; ++z) {
    for (Index y = box_[1].begin; y < box_[1].end; ++y) table.set_row(y, z, stored(of(y, z)));
  }
}

}  // namespace halotile::laplace
