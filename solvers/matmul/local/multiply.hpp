// The multiply within a rank.
#pragma once

#include "solvers/matmul/local/crew.hpp"
#include "solvers/matmul/local/half.hpp"
#include "solvers/matmul/local/method.hpp"

namespace halotile::matmul {

/// C = alpha A B + beta C, where C is stored by rows and nothing is empty.
template <class T>
struct LocalProduct {
  const Factor<T>& a;
  const Factor<T>& b;
  Strided<T> c;
  T alpha;
  T beta;
  const Half* half = nullptr;  ///< if given, the other entries of C may end up as anything
};

/// The crew and `staging` need the room that `local_space` gives.
template <class T>
void multiply_locally(const Crew& crew, const LocalProduct<T>& product, const Method& method, Room staging);

}  // namespace halotile::matmul
