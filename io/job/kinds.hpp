// The readers of each kind of job, for read_job.
#pragma once

#include <limits>
#include <string>
#include <vector>

#include "io/job/job.hpp"
#include "io/job/settings.hpp"

namespace halotile::io {

LaplaceJob read_laplace(const Source& source, const ShapeOf& shape_of);
MatmulJob read_matmul(const Source& source);

/// The numbers that the solver will report. Throws InputError if two would share a name.
std::set<std::string> result_names(const LaplaceJob& job);
std::set<std::string> result_names(const MatmulJob& job);

/// The `file` and `dataset` keys of a section.
ArrayReference read_array_reference(const Settings& section);

/// A list of positive sizes whose product is within the limit on entries.
std::vector<std::int64_t> read_shape(const Value& value, std::size_t fewest, std::size_t most, std::string_view form);

/// A count that MPI and OpenMP can take, unless the key is absent or "auto".
std::optional<int> read_small_count(const Settings& section, const std::string& key,
                                    int most = std::numeric_limits<int>::max());

}  // namespace halotile::io
