#include "src/array/exchange.hpp"

#include <optional>

namespace halotile {
namespace {

// Where a transfer's entries start in the array at one of its ends, if they lie there as they do in the message.
std::optional<Index> start_in_one_piece(const Transfer& transfer, Index Stretch::*end, const Point& strides) {
  Index start = 0;
  Index entries = 1;
  for (int a = 0; a < kAxes; ++a) {
    const Stretch& stretch = transfer.stretches[a].front();
    if (transfer.stretches[a].size() > 1 || (stretch.length > 1 && strides[a] != entries)) return std::nullopt;
    start += stretch.*end * strides[a];
    entries *= stretch.length;
  }
  return start;
}

}  // namespace

Exchange::Exchange(const Context& context, const TransferPlan& plan, Index entry_bytes, HaloMode mode)
    : context_(&context),
      entry_bytes_(entry_bytes),
      send_buffer_(plan.entries_sent() * entry_bytes, Contents::kAny),
      sends_(lay_out(plan.sends, &Transfer::into_message, send_buffer_.span())),
      copies_(plan.copies),
      messages_(context) {
  const Index received_bytes = plan.entries_received() * entry_bytes;
  if (mode == HaloMode::kOneSided && context.ranks() > 1) {
    window_ = std::make_unique<Window>(context, received_bytes);
  } else {
    receive_buffer_ = Buffer<std::byte>(received_bytes, Contents::kAny);
  }
  receives_ = lay_out(plan.receives, &Transfer::out_of_message, window_ ? window_->local() : receive_buffer_.span());
  if (window_) learn_window_offsets();
}

std::vector<Exchange::Parcel> Exchange::lay_out(const std::vector<Transfer>& transfers,
                                                Transfer (Transfer::*with_message)() const,
                                                std::span<std::byte> buffer) const {
  std::vector<Parcel> parcels;
  for (const Transfer& transfer : transfers) {
    const Index bytes = transfer.entries() * entry_bytes_;
    parcels.push_back({(transfer.*with_message)(), dense_strides(transfer.shape()), buffer.first(bytes)});
    buffer = buffer.subspan(bytes);
  }
  return parcels;
}

void Exchange::learn_window_offsets() {
  for (Parcel& parcel : sends_) {
    messages_.receive(parcel.transfer.peer, std::as_writable_bytes(std::span(&parcel.offset_at_peer, 1)));
  }
  std::vector<Index> offsets;
  offsets.reserve(receives_.size());
  for (const Parcel& parcel : receives_) {
    offsets.push_back(parcel.message.data() - window_->local().data());
    messages_.send(parcel.transfer.peer, std::as_bytes(std::span(&offsets.back(), 1)));
  }
  messages_.wait();
}

void Exchange::run(const Source& from, const Target& to) {
  start(from, to, !window_);
  finish();
}

void Exchange::start(const Source& from, const Target& to, bool may_skip_packing) {
  target_ = to;
  if (!window_ && sends_.empty() && receives_.empty() && copies_.empty()) return;
  const auto timer = context_->time("pack and send", Activity::kCommunication);
  if (window_) {
    window_->fence();  // every rank has unpacked the last exchange
  } else {
    for (Parcel& parcel : receives_) receive(parcel, to, may_skip_packing);
  }
  for (const Parcel& parcel : sends_) send(parcel, from, may_skip_packing);
  for (const Transfer& copy : copies_) copy_entries(*context_, copy, entry_bytes_, from, to);
}

void Exchange::receive(Parcel& parcel, const Target& to, bool may_skip_packing) {
  const auto first = may_skip_packing ? start_in_one_piece(parcel.transfer, &Stretch::to, to.strides) : std::nullopt;
  parcel.in_place = first.has_value();
  std::byte* place = first ? static_cast<std::byte*>(to.data) + *first * entry_bytes_ : parcel.message.data();
  messages_.receive(parcel.transfer.peer, {place, parcel.message.size()});
}

void Exchange::send(const Parcel& parcel, const Source& from, bool may_skip_packing) {
  const auto first =
      may_skip_packing ? start_in_one_piece(parcel.transfer, &Stretch::from, from.strides) : std::nullopt;
  if (first) {
    const std::byte* place = static_cast<const std::byte*>(from.data) + *first * entry_bytes_;
    return messages_.send(parcel.transfer.peer, {place, parcel.message.size()});
  }
  copy_entries(*context_, parcel.transfer, entry_bytes_, from, {parcel.message.data(), parcel.strides});
  if (window_) return window_->put(parcel.transfer.peer, parcel.offset_at_peer, parcel.message);
  messages_.send(parcel.transfer.peer, parcel.message);
}

void Exchange::finish() {
  if (window_) window_->fence();
  messages_.wait();
  if (receives_.empty()) return;
  const auto timer = context_->time("unpack", Activity::kCommunication);
  for (const Parcel& parcel : receives_) {
    if (parcel.in_place) continue;
    copy_entries(*context_, parcel.transfer, entry_bytes_, {parcel.message.data(), parcel.strides}, target_);
  }
}

}  // namespace halotile
