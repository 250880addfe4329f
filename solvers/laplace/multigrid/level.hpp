#pragma once

#include <memory>

#include "halotile/array.hpp"
#include "src/array/exchange.hpp"

namespace halotile::laplace {

/// One level of the preconditioner, which owns the coarser ones. A graph's nodes lie along x of its views.
template <class T>
class Level {
 public:
  Level() = default;
  Level(const Level&) = delete;
  Level& operator=(const Level&) = delete;
  virtual ~Level() = default;

  [[nodiscard]] virtual View<T> rhs() = 0;
  /// Collective. Returns a rough solution of A u = rhs, which lasts until the next call; rhs does not.
  virtual View<const T> solve() = 0;
};

template <class T>
using LevelPointer = std::unique_ptr<Level<T>>;

[[nodiscard]] inline Box line_of(Index nodes) { return Box::of_shape({nodes, 1, 1}); }

/// Stands in for a level that lies on other ranks, usually fewer.
template <class T>
class MovedLevel final : public Level<T> {
 public:
  /// `plan` takes the entries of `box` to the level.
  MovedLevel(const Context& context, const Box& box, const TransferPlan& plan, LevelPointer<T> level)
      : entries_(box.volume()),
        here_(View<T>::dense(entries_.data(), box)),
        there_(context, plan, sizeof(T)),
        back_(context, plan.reversed(), sizeof(T)),
        level_(std::move(level)) {}

  View<T> rhs() override { return here_; }

  View<const T> solve() override {
    const View<T> rhs = level_->rhs();
    there_.run({here_.data, here_.strides}, {rhs.data, rhs.strides});
    const View<const T> solution = level_->solve();
    back_.run({solution.data, solution.strides}, {here_.data, here_.strides});
    return here_;
  }

 private:
  Buffer<T> entries_;
  View<T> here_;
  Exchange there_;
  Exchange back_;
  LevelPointer<T> level_;
};

}  // namespace halotile::laplace
