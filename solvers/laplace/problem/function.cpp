#include <algorithm>

#include "halotile/laplace_function.hpp"

namespace halotile::laplace {

Function::Function(double constant)
    : Function([constant](const Points&, std::span<double> values) { std::ranges::fill(values, constant); }, {}) {}

Function::Function(Field field)
    : Function([](const Points& points,
                  std::span<double> values) { std::copy_n(points.fields[0], values.size(), values.begin()); },
               {}, {std::move(field)}) {}

Function::Function(Rows rows, AxisFlags varies, std::vector<Field> fields)
    : rows_(std::make_shared<const Rows>(std::move(rows))), varies_(varies), fields_(std::move(fields)) {}

Function Function::judged_by(Judge judge) const {
  Function judged = *this;
  judged.judge_ = std::make_shared<const Judge>(std::move(judge));
  return judged;
}

Function Function::from(std::string origin) const {
  Function named = *this;
  named.origin_ = std::move(origin);
  return named;
}

}  // namespace halotile::laplace
