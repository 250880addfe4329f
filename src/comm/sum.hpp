#pragma once

// Entry-wise sums over the ranks of a communicator, for float, double, their complex types and std::int64_t, which
// wraps round. What they send is counted in the profile: all of `values` but the rank's own share, in either mode.

#include <mpi.h>

#include <span>

#include "halotile/collectives.hpp"
#include "halotile/context.hpp"

namespace halotile {

/// Collective over `comm`. Leaves the sum of the entries in `shares[r]` in place on rank r of `comm`; the rank's other
/// entries hold partial sums afterwards. All ranks give the same shares, one for each rank, which must not overlap.
template <class T>
void sum_shares(const Context& context, MPI_Comm comm, std::span<T> values, std::span<const Range> shares,
                const ReduceOptions& options = {});

/// The most that it allocates on a rank.
[[nodiscard]] Index sum_scratch_bytes(int ranks, Index largest_share_bytes, const ReduceOptions& options = {});

}  // namespace halotile
