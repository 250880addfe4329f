// Preloaded into halotile to damage what ranks send each other: two bits flip in the middle of each long message.

#include <mpi.h>

#include <cstdint>

extern "C" int MPI_Isend(const void* data, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm,
                         MPI_Request* request) {
  constexpr int kLongBytes = 4096;
  if (type == MPI_BYTE && count >= kLongBytes) {
    // One bit that counts in a small integer, and one that counts in a float64.
    static_cast<std::uint64_t*>(const_cast<void*>(data))[count / 16] ^= 0x100'0000'0001;
  }
  return PMPI_Isend(data, count, type, peer, tag, comm, request);
}
