#pragma once

#include <mpi.h>

#include <cstddef>
#include <map>
#include <span>
#include <vector>

#include "solvers/matmul/local/pack.hpp"
#include "solvers/matmul/plan/schedule.hpp"
#include "src/comm/messages.hpp"

namespace halotile::matmul {

/// Brings one operand's panels to the steps of a schedule. A panel is packed once, by its owner.
template <class T>
class Feed {
 public:
  /// How panels lie in the buffer.
  struct Form {
    bool packed;   ///< as the micro-kernel reads them; else as plain matrices
    bool by_rows;  ///< of a plain one
    Index extent;  ///< entries for each index of k, padding included
  };

  /// `own` has a column for each index of k that this rank owns.
  Feed(const Crew& crew, MPI_Comm ring, Strided<const T> own, bool conjugate, Form form, T* buffer)
      : crew_(&crew), messages_(*crew.context, ring), own_(own), conjugate_(conjugate), form_(form), buffer_(buffer) {
    if (own.rows == 1 && own.stride == 1) own_.by_rows = true;  // a vector is one long line, not many short ones
  }

  [[nodiscard]] Messages& messages() { return messages_; }

  /// Packs what this rank owns of a step's panels, and posts the step's messages.
  void start(const Supply& supply) {
    if (own_.rows == 0) return;  // nor has any other rank of the ring
    for (const Range slot : supply.slots) lent_.erase(slot.begin);
    for (const auto& [ranges, slot] : supply.packings) {
      if (slot.empty() || lend(ranges, slot)) continue;
      const auto timer = crew_->context->time("pack panels");
      const Factor<T> panel = factor_of(ranges);
      form_.packed ? pack_for_kernel(*crew_, panel, at(slot)) : pack_matrix<T>(*crew_, {{&panel}}, 0, 0, plain(slot));
    }
    for (const Supply::Move& move : supply.moves) {
      const auto data = std::as_writable_bytes(std::span(at(move.slot), move.slot.size() * form_.extent));
      if (move.kind == Supply::Move::kSend) {
        messages_.send(move.peer, data);
      } else if (move.kind == Supply::Move::kReceive) {
        messages_.receive(move.peer, data);
      } else {
        messages_.broadcast(move.peer, data);
      }
    }
  }

  /// What the step multiplies by, once its messages have arrived.
  [[nodiscard]] Factor<T> factor(const Supply& supply) const {
    Factor<T> factor = factor_of(supply.in_place);
    for (const Range slot : supply.slots) {
      if (form_.packed) {
        append_packed<T>(*crew_->machine, at(slot), own_.rows, slot.size(), factor);
      } else {
        factor.append(plain(slot).as_const());
      }
    }
    return factor;
  }

 private:
  // A panel that already lies in the caller's memory as it would in its slot is sent and used from there.
  bool lend(const std::vector<Range>& ranges, Range slot) {
    lent_.erase(slot.begin);
    const Strided<const T> panel = own_.block(0, ranges[0].begin, own_.rows, slot.size());
    const bool is_dense = panel.lines().rows == 1 || panel.stride == panel.lines().columns;
    if (form_.packed || ranges.size() > 1 || panel.by_rows != form_.by_rows || !is_dense) return false;
    lent_[slot.begin] = const_cast<T*>(panel.data);  // MPI_Ibcast has no const form, but only reads its root's data
    return true;
  }

  [[nodiscard]] T* at(Range slot) const {
    const auto lent = lent_.find(slot.begin);
    return lent != lent_.end() ? lent->second : buffer_ + slot.begin * form_.extent;
  }

  [[nodiscard]] Strided<T> plain(Range slot) const {
    return {at(slot), own_.rows, slot.size(), form_.by_rows ? slot.size() : own_.rows, form_.by_rows};
  }

  [[nodiscard]] Factor<T> factor_of(const std::vector<Range>& ranges) const {
    Factor<T> factor;
    factor.conjugate = conjugate_;
    for (const Range range : ranges) factor.append(own_.block(0, range.begin, own_.rows, range.size()));
    return factor;
  }

  const Crew* crew_;
  Messages messages_;  // among the ranks of the operand's ring
  Strided<const T> own_;
  bool conjugate_;
  Form form_;
  T* buffer_;
  std::map<Index, T*> lent_;  // by the start of the slot
};

}  // namespace halotile::matmul
