#pragma once

#include "solvers/laplace/sweep/kernel.hpp"

namespace halotile::laplace {

/// Does two successive sweeps as `sweep_box` would, but stores the first one's values only where another box can need
/// them. That takes a wide stretch of Laplace's equation in 2-D, undamped, on several rows.
/// Without one, it does nothing and returns false.
[[nodiscard]] bool sweep_pair(const Sweep<double>& first, const Box& first_box, const Sweep<double>& second,
                              const Box& second_box);

}  // namespace halotile::laplace
