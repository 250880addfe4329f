#include "src/array/exchange.hpp"

#include <utility>

namespace halotile {

Exchange::Exchange(const Context& context, const TransferPlan& plan, Index entry_bytes, HaloMode mode)
    : context_(&context),
      entry_bytes_(entry_bytes),
      send_buffer_(plan.entries_sent() * entry_bytes),
      sends_(lay_out(plan.sends, &Transfer::into_message, send_buffer_.span())),
      copies_(plan.copies),
      messages_(context) {
  const Index received_bytes = plan.entries_received() * entry_bytes;
  if (mode == HaloMode::kOneSided && context.ranks() > 1) {
    window_ = std::make_unique<Window>(context, received_bytes);
  } else {
    receive_buffer_ = Buffer<std::byte>(received_bytes);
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

void Exchange::start(const Source& from, const Target& to) {
  target_ = to;
  if (!window_ && sends_.empty() && receives_.empty() && copies_.empty()) return;
  const auto timer = context_->time("pack and send", Activity::kCommunication);
  if (window_) {
    window_->fence();  // every rank has unpacked the last exchange
  } else {
    for (const Parcel& parcel : receives_) messages_.receive(parcel.transfer.peer, parcel.message);
  }
  for (const Parcel& parcel : sends_) {
    copy_entries(*context_, parcel.transfer, entry_bytes_, from, {parcel.message.data(), parcel.strides});
    if (window_) {
      window_->put(parcel.transfer.peer, parcel.offset_at_peer, parcel.message);
    } else {
      messages_.send(parcel.transfer.peer, parcel.message);
    }
  }
  for (const Transfer& copy : copies_) copy_entries(*context_, copy, entry_bytes_, from, to);
}

void Exchange::finish() {
  if (window_) window_->fence();
  messages_.wait();
  if (receives_.empty()) return;
  const auto timer = context_->time("unpack", Activity::kCommunication);
  for (const Parcel& parcel : receives_) {
    copy_entries(*context_, parcel.transfer, entry_bytes_, {parcel.message.data(), parcel.strides}, target_);
  }
}

}  // namespace halotile
