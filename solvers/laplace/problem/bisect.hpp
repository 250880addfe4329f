#pragma once

namespace halotile::laplace {

/// Where `inside` changes between `in`, where it is true, and `out`, where it is false.
template <class Inside>
[[nodiscard]] double bisect(double in, double out, int steps, const Inside& inside) {
  for (int i = 0; i < steps; ++i) {
    const double middle = (in + out) / 2;
    (inside(middle) ? in : out) = middle;
  }
  return (in + out) / 2;
}

}  // namespace halotile::laplace
