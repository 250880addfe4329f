#pragma once

#include "solvers/laplace/sweep/kernel.hpp"

namespace halotile::laplace {

/// Does two successive 2-D sweeps as `sweep_box` would, but stores the first one's values only where another box can
/// need them. That takes wide vectors, and a long stretch of unit links on several rows. Without them, it does nothing
/// and returns false.
[[nodiscard]] bool sweep_pair(const Sweep<float>& first, const Box& first_box, const Sweep<float>& second,
                              const Box& second_box);
[[nodiscard]] bool sweep_pair(const Sweep<double>& first, const Box& first_box, const Sweep<double>& second,
                              const Box& second_box);

}  // namespace halotile::laplace
