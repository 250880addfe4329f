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

// One by one: the wide loads of memcmp would have to wait until the stores that filled the list are done.
bool differ(const std::vector<const void*>& a, const std::vector<const void*>& b) {
  return a.size() != b.size() || std::ranges::mismatch(a, b).in1 != a.end();
}

struct HashOfList {
  std::size_t operator()(const std::vector<const void*>& list) const { return hash_of(std::as_bytes(std::span(list))); }
};

}  // namespace

RowPool::RowPool(Index width, Index margin, Index entry_bytes)
    : entry_bytes_(entry_bytes),
      margin_bytes_(margin * entry_bytes),
      row_bytes_((width + 2 * margin) * entry_bytes),
      lead_bytes_(round_up(margin_bytes_, kCacheLineBytes) + kCacheLineBytes),
      slot_bytes_(lead_bytes_ + round_up(row_bytes_ - margin_bytes_, kCacheLineBytes)) {
  const std::vector<std::byte> zeros(row_bytes_ + 1);
  zeros_ = intern(zeros.data());
}

const std::byte* RowPool::find(std::uint64_t hash, const void* values) const {
  for (auto [entry, end] = rows_by_hash_.equal_range(hash); entry != end; ++entry) {
    if (std::memcmp(entry->second, values, row_bytes_) == 0) return entry->second;
  }
  return nullptr;
}

std::byte* RowPool::next_row(Shelf& shelf) const {
  if (shelf.unused.empty()) {
    constexpr Index kLargestBlockBytes = (Index{4} << 20) - (Index{64} << 10);  // two huge pages, with their stagger
    const Index bytes = std::max<Index>(std::min(shelf.rows / 2, kLargestBlockBytes / slot_bytes_), 1) * slot_bytes_;
    shelf.unused = shelf.blocks.emplace_back(bytes + kCacheLineBytes).span().first(bytes);
  }
  return shelf.unused.data() + lead_bytes_ - margin_bytes_;
}

const void* RowPool::intern(const void* values) {
  const std::uint64_t hash = hash_of({static_cast<const std::byte*>(values), static_cast<std::size_t>(row_bytes_)});
  std::unique_lock lock(mutex_);
  if (const std::byte* known = find(hash, values)) return known + margin_bytes_;
  Shelf& shelf = shelves_[std::this_thread::get_id()];
  lock.unlock();  // the copy touches fresh pages, which takes longest
  std::byte* row = next_row(shelf);
  std::memcpy(row, values, row_bytes_);
  lock.lock();
  if (const std::byte* known = find(hash, values)) return known + margin_bytes_;
  rows_by_hash_.emplace(hash, row);
  shelf.unused = shelf.unused.subspan(slot_bytes_);
  ++shelf.rows;
  return row + margin_bytes_;
}

UntypedRowTable::UntypedRowTable(const Box& owned, const Point& halo, std::shared_ptr<RowPool> pool)
    : owned_(owned),
      box_(grow(owned, halo)),
      pool_(std::move(pool)),
      rows_(box_.empty() ? 0 : box_[1].size() * box_[2].size(), pool_->zeros()) {}

RowGroups::RowGroups(const Box& box, const Sources& sources) : box_(box) {
  if (box.empty()) return;
  entries_.reserve(box[1].size() * box[2].size());
  std::unordered_map<std::vector<const void*>, std::int32_t, HashOfList> known;
  std::vector<const void*> list;
  auto last = known.end();
  for (Index z = box[2].begin; z < box[2].end; ++z) {
    for (Index y = box[1].begin; y < box[1].end; ++y) {
      list.clear();
      sources(y, z, list);
      if (last == known.end() || differ(last->first, list)) {
        last = known.try_emplace(list, static_cast<std::int32_t>(size())).first;
        if (last->second == size()) first_.push_back({box[0].begin, y, z});
      }
      entries_.push_back({last->second, 1});
    }
  }
  count_like_rows();
}

RowGroups RowGroups::merged(std::span<const Index> leaders) const {
  RowGroups fewer;
  fewer.box_ = box_;
  std::vector<std::int32_t> numbers(size());
  for (Index group = 0; group < size(); ++group) {
    numbers[group] = leaders[group] == group ? static_cast<std::int32_t>(fewer.size()) : numbers[leaders[group]];
    if (leaders[group] == group) fewer.first_.push_back(first_[group]);
  }
  fewer.entries_ = entries_;
  for (Entry& entry : fewer.entries_) entry.group = numbers[entry.group];
  fewer.count_like_rows();
  return fewer;
}

// Counts may run on into the next plane.
void RowGroups::count_like_rows() {
  for (Index row = std::ssize(entries_) - 2; row >= 0; --row) {
    const Entry& next = entries_[row + 1];
    if (next.group == entries_[row].group) entries_[row].like_rows = std::min(next.like_rows, 1 << 30) + 1;
  }
}

void RowGroups::assign(UntypedRowTable& table, const std::function<const void*(Index)>& stored) const {
  if (box_.empty()) return;
  for (Index z = box_[2].begin; z < box_[2].end; ++z) {
    for (Index y = box_[1].begin; y < box_[1].end; ++y) table.set_row(y, z, stored(of(y, z)));
  }
}

}  // namespace halotile::laplace
