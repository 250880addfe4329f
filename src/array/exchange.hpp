#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "halotile/array.hpp"
#include "halotile/context.hpp"
#include "halotile/memory.hpp"
#include "src/array/copy.hpp"
#include "src/comm/messages.hpp"
#include "src/comm/window.hpp"
#include "src/layout/transfer_plan.hpp"

namespace halotile {

/// Carries out a TransferPlan: built once, then started and finished any number of times, on any arrays that fit it.
/// It holds one buffer for what it sends and one for what it receives. Ranks must start their exchanges in the same
/// order. A one-sided exchange is built, started, finished and destroyed by all ranks; any other involves only peers.
class Exchange {
 public:
  Exchange(const Context& context, const TransferPlan& plan, Index entry_bytes, HaloMode mode = HaloMode::kAuto);

  /// Reads all of `from`, which may then change. The entries of `to` that it fills are undefined until `finish`.
  void start(const Source& from, const Target& to) { start(from, to, false); }
  /// Lets MPI move the data, and says whether `finish` would have nothing to wait for but a fence.
  bool progress() { return messages_.test(); }
  void finish();

  /// For a plan from `plan_halo`.
  template <class T>
  void start(Array<T>& array) {
    start({array.data(), array.strides()}, {array.data(), array.strides()});
  }
  template <class T>
  void run(Array<T>& array) {
    start(array);
    finish();
  }
  /// Starts and finishes. Messages that lie in one piece in their array travel without being packed, so the entries
  /// that it reads must not be among those that it fills.
  void run(const Source& from, const Target& to);

 private:
  // A transfer between an array and its message.
  struct Parcel {
    Transfer transfer;
    Point strides{};
    std::span<std::byte> message;
    bool in_place = false;     // of a receive, whether it now arrives in the array instead of in `message`
    Index offset_at_peer = 0;  // of a one-sided send, in the peer's window
  };

  [[nodiscard]] std::vector<Parcel> lay_out(const std::vector<Transfer>& transfers,
                                            Transfer (Transfer::*with_message)() const,
                                            std::span<std::byte> buffer) const;
  void learn_window_offsets();
  void start(const Source& from, const Target& to, bool may_skip_packing);
  void receive(Parcel& parcel, const Target& to, bool may_skip_packing);
  void send(const Parcel& parcel, const Source& from, bool may_skip_packing);

  const Context* context_;
  Index entry_bytes_;
  Buffer<std::byte> send_buffer_;
  Buffer<std::byte> receive_buffer_;
  std::unique_ptr<Window> window_;  // takes the receive buffer's place in a one-sided exchange
  std::vector<Parcel> sends_;
  std::vector<Parcel> receives_;
  std::vector<Transfer> copies_;
  Messages messages_;
  Target target_;
};

}  // namespace halotile
