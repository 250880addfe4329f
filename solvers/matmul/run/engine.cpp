#include "solvers/matmul/run/engine.hpp"

#include <algorithm>
#include <utility>

#include "halotile/redistribute.hpp"
#include "solvers/matmul/local/multiply.hpp"
#include "solvers/matmul/local/passes.hpp"
#include "solvers/matmul/run/feed.hpp"
#include "solvers/matmul/run/local_view.hpp"
#include "solvers/matmul/run/reflect.hpp"
#include "src/comm/sum.hpp"

namespace halotile::matmul {

void Engine::prepare(const Model& model, Blueprint blueprint) {
  const Distribution before = std::exchange(blueprint_, std::move(blueprint)).distribution;
  const Distribution& distribution = blueprint_.distribution;
  model_ = model;
  sizes_ = model.workspace(strategy());
  position_ = distribution.position(context_->rank());
  if (position_) schedule_ = make_schedule(strategy().algorithm, distribution, *position_, strategy().step_depth);
  if (distribution.grid != before.grid || distribution.ranks != before.ranks) connect();

  // All ranks hold the same amount, and so agree on when it changes. Pages that a rank never touches cost it nothing.
  const bool too_much = model.options.memory_bytes > 0 && workspace_.size() > sizes_.total();
  if (workspace_.size() >= sizes_.total() && !too_much) return;
  workspace_ = {};
  Buffer<std::byte> fresh;
  context_->collectively([&] { fresh = Buffer<std::byte>(sizes_.total()); });
  workspace_ = std::move(fresh);
}

void Engine::connect() {
  const Distribution& distribution = blueprint_.distribution;
  const auto [row, column, layer] = position_.value_or(Position{});
  const auto connect_line = [&](int size, const Position& first, int place) {
    const bool is_everyone = size == context_->ranks() && std::ranges::is_sorted(distribution.ranks);
    if (size == 1 || is_everyone) return Communicator();
    return Communicator::split(context_->comm(), position_ ? distribution.rank_at(first) : MPI_UNDEFINED, place);
  };
  lines_[kRow] = connect_line(distribution.grid.columns, {row, 0, layer}, column);
  lines_[kColumn] = connect_line(distribution.grid.rows, {0, column, layer}, row);
  lines_[kLayers] = connect_line(distribution.grid.layers, {row, column, 0}, layer);
}

template <class T>
Strided<const T> Engine::fetch(const ArrayRef<const T>& operand, bool moves, const Layout& layout, Room room) const {
  const Strided<const T> given = local_view(operand);
  if (!moves) return given;
  const Point shape = layout.local_shape(context_->rank());
  const Strided<T> copy = room.take_matrix<T>(shape[1], shape[0], given.by_rows);
  redistribute(*context_, operand, distributed(layout, context_->rank(), copy), model_.options.all_to_all);
  return copy.as_const();
}

template <class T>
void Engine::walk(Crew& crew, const Operands<T>& operands, std::array<Strided<const T>, 2> own, Strided<T> block,
                  const Method& method, Room buffers, Room staging) const {
  Feed<T> a(crew, line(kRow), own[kA], operands.conjugate_a, {false, true, block.rows},
            buffers.take_bytes(sizes_.buffers[kA]).data<T>());
  Feed<T> b(crew, line(kColumn), own[kB].transposed(), operands.conjugate_b,
            {model_.ships_packed(strategy()), block.columns == 1, model_.shipped_extent(strategy(), kB, block.columns)},
            buffers.take_bytes(sizes_.buffers[kB]).data<T>());
  const auto start = [&](Index index) {
    Step step = index < schedule_->steps() ? schedule_->step(index) : Step{};
    a.start(step[kA]);
    b.start(step[kB]);
    return step;
  };
  crew.poll = [&] {
    a.messages().test();
    b.messages().test();
  };
  const Half half = strategy().halves ? blueprint_.distribution.half(*position_) : Half{};

  T beta = operands.beta;
  Step next = start(0);
  for (Index index = 0; index < schedule_->steps(); ++index) {
    a.messages().wait();
    b.messages().wait();
    const Step step = std::exchange(next, start(index + 1));
    if (block.rows == 0 || block.columns == 0) continue;
    const Factor<T> left = a.factor(step[kA]);
    const Factor<T> right = b.factor(step[kB]);
    if (left.depth() == 0) continue;
    const auto timer = context_->time("multiply");
    multiply_locally<T>(
        crew, {left, right, block, operands.alpha, std::exchange(beta, T{1}), strategy().halves ? &half : nullptr},
        method, staging);
  }
  crew.poll = nullptr;
  scale(crew, block, beta);  // if this layer had no share of k
}

template <class T>
Strided<T> Engine::sum_layers(Strided<T> block) const {
  const Distribution& distribution = blueprint_.distribution;
  if (distribution.grid.layers == 1) return block;
  std::vector<Range> shares;
  for (int layer = 0; layer < distribution.grid.layers; ++layer) {
    const Range rows = distribution.rows_kept(position_->row, layer);
    shares.push_back({rows.begin * block.columns, rows.end * block.columns});
  }
  sum_shares(*context_, line(kLayers), std::span(block.data, block.rows * block.columns), shares,
             model_.options.reduce);
  const Range kept = distribution.rows_kept(position_->row, position_->layer);
  return block.block(kept.begin, 0, kept.size(), block.columns);
}

template <class T>
void Engine::hand_back(const Crew& crew, Strided<T> result, const Operands<T>& operands, Room room) const {
  const Strided<T> c = local_view(operands.c);
  if (strategy().moves.c) {
    const Strided<T> arrival = operands.beta == T{} ? c : room.take_matrix<T>(c.rows, c.columns, c.by_rows);
    redistribute(*context_, distributed(blueprint_.distribution.layouts.c, context_->rank(), result.as_const()),
                 distributed(operands.c.layout, context_->rank(), arrival), model_.options.all_to_all);
    if (operands.beta == T{}) return;
    result = arrival;
  }
  if (c.rows * c.columns > 0) add_to(crew, result.as_const(), Target<T>{c, 1, operands.beta});
}

template <class T>
void Engine::run(const Operands<T>& operands, const Method& method) {
  const Distribution& distribution = blueprint_.distribution;
  Room room(workspace_.span());
  Crew crew{context_,
            &model_.machine,
            context_->threads(),
            {},
            room.take_bytes(sizes_.local.packed_a),
            room.take_bytes(sizes_.local.packed_b)};
  const Room staging = room.take_bytes(sizes_.local.staging);
  const Room buffers = room.take_bytes(sizes_.steps_or_reflections());
  const std::array own{fetch(operands.a, strategy().moves.a, distribution.layouts.a, room.take_bytes(sizes_.copies.a)),
                       fetch(operands.b, strategy().moves.b, distribution.layouts.b, room.take_bytes(sizes_.copies.b))};

  Strided<T> block = local_view(operands.c);
  const bool in_place = sizes_.result == 0 && block.by_rows;
  Buffer<T> unplanned;
  if (position_) {
    const Index rows = distribution.rows().count(position_->row);
    const Index columns = distribution.columns().count(position_->column);
    if (!in_place) {
      // Only a C that is stored otherwise than when the plan was made has no room in it.
      if (sizes_.result == 0) unplanned = Buffer<T>(rows * columns);
      block = {sizes_.result == 0 ? unplanned.data() : room.take<T>(rows * columns), rows, columns, columns, true};
    }
    // A complex alpha would spoil a Hermitian result's symmetry.
    const bool hermitian = kIsComplex<T> && strategy().halves && operands.conjugate_a != operands.conjugate_b;
    const T late_alpha = hermitian && std::imag(operands.alpha) != 0 ? operands.alpha : T{1};
    const Operands<T> local{operands.a,
                            operands.b,
                            operands.c,
                            late_alpha == T{1} ? operands.alpha : T{1},
                            in_place ? operands.beta : T{},
                            operands.conjugate_a,
                            operands.conjugate_b};
    // A rank that owns nothing of an operand still needs to know how wide its panels are.
    walk(crew, local,
         {Strided<const T>{own[kA].data, rows, own[kA].columns, own[kA].stride, own[kA].by_rows},
          Strided<const T>{own[kB].data, own[kB].rows, columns, own[kB].stride, own[kB].by_rows}},
         block, method, buffers, staging);
    if (strategy().halves) reflect(crew, distribution, *position_, block, hermitian, buffers);
    block = sum_layers(block);
    scale(crew, block, late_alpha);
  }
  if (!in_place || strategy().moves.c) hand_back(crew, position_ ? block : Strided<T>{}, operands, room);
}

// NOLINTNEXTLINE(bugprone-macro-parentheses): T is a type
#define HALOTILE_INSTANTIATE_ENGINE(T) template void Engine::run(const Operands<T>&, const Method&);
HALOTILE_FOR_EACH_ENTRY_TYPE(HALOTILE_INSTANTIATE_ENGINE)

}  // namespace halotile::matmul
