#include "solvers/scalapack/grid_state.hpp"

#include "solvers/scalapack/blacs.hpp"

namespace halotile::scalapack {
namespace {

MPI_Comm communicator_of(int blacs_context) {
  constexpr int kSystemContext = 10;  // in the Fortran interface, an MPI handle
  int handle = 0;
  blacs_get_(&blacs_context, &kSystemContext, &handle);
  return MPI_Comm_f2c(handle);
}

int create_key() {
  const auto release = [](MPI_Comm /*comm*/, int /*key*/, void* state, void* /*extra*/) {
    delete static_cast<GridState*>(state);
    return MPI_SUCCESS;
  };
  int key = MPI_KEYVAL_INVALID;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, release, &key, nullptr);
  return key;
}

}  // namespace

// BLACS reuses the numbers of released grids, so the state hangs on the grid's communicator and ends with it.
GridState& GridState::of(int blacs_context) {
  static const int key = create_key();
  MPI_Comm comm = communicator_of(blacs_context);
  GridState* state = nullptr;
  int found = 0;
  MPI_Comm_get_attr(comm, key, &state, &found);
  if (found == 0) {
    state = new GridState(comm);
    MPI_Comm_set_attr(comm, key, state);
  }
  return *state;
}

}  // namespace halotile::scalapack
