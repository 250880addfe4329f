// States a job's field problem in the library's terms.
#pragma once

#include "halotile/laplace.hpp"
#include "io/job/job.hpp"
#include "src/app/laplace_fields.hpp"

namespace halotile::app {

/// The job and the fields must outlive the problem.
laplace::Problem problem_of(const Context& context, const io::Job& job, const Fields& fields);

laplace::Options solver_options(const io::Job& job);

}  // namespace halotile::app
