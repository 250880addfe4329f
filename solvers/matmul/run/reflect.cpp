#include "solvers/matmul/run/reflect.hpp"

#include <algorithm>
#include <span>
#include <vector>

#include "solvers/matmul/local/pack.hpp"
#include "src/comm/messages.hpp"

namespace halotile::matmul {
namespace {

template <class T>
void copy_matrix(const Crew& crew, Strided<T> from, Strided<T> to, bool conjugate) {
  const Factor<T> source(from.as_const());
  pack_matrix<T>(crew, {{&source}}, 0, 0, to);
  if (!kIsComplex<T> || !conjugate) return;
  crew.share(to.rows, to.columns * Index{sizeof(T)}, [&](Range rows) {
    for (Index i = rows.begin; i < rows.end; ++i) {
      for (T& entry : std::span(to.at(i, 0), to.columns)) entry = conjugate_if(true, entry);
    }
  });
}

template <class T>
void reflect_square(const Crew& crew, Strided<T> square, bool conjugate) {
  const Index size = square.rows;
  if (size <= 16) {
    for (Index i = 0; i < size; ++i) {
      for (Index j = 0; j < i; ++j) *square.at(j, i) = conjugate_if(conjugate, *square.at(i, j));
    }
    return;
  }
  const Index cut = round_up(size / 2, 8);
  reflect_square(crew, square.block(0, 0, cut, cut), conjugate);
  reflect_square(crew, square.block(cut, cut, size, size), conjugate);
  copy_matrix(crew, square.block(cut, 0, size, cut).transposed(), square.block(0, cut, cut, size), conjugate);
}

// Gives the rectangles consecutive places from `next` on, and calls `post(peer, bytes)` once for each peer.
template <class T, class Place, class Post>
void lay_out_by_peer(std::vector<Reflection>& rectangles, T*& next, const Place& place, const Post& post) {
  std::ranges::stable_sort(rectangles, {}, &Reflection::peer);
  for (auto rectangle = rectangles.begin(); rectangle != rectangles.end();) {
    T* first = next;
    const int peer = rectangle->peer;
    for (; rectangle != rectangles.end() && rectangle->peer == peer; ++rectangle) {
      const Index columns = rectangle->columns.size();
      place(*rectangle, Strided<T>{next, rectangle->rows.size(), columns, columns, true});
      next += rectangle->rows.size() * columns;
    }
    post(peer, std::as_writable_bytes(std::span(first, next)));
  }
}

}  // namespace

template <class T>
void reflect(const Crew& crew, const Distribution& distribution, const Position& position, Strided<T> block,
             bool hermitian, Room room) {
  const auto timer = crew.context->time("reflect");
  const Half half = distribution.half(position);
  const auto part = [&](Range rows, Range columns) {
    return block.block(rows.begin - half.first_row, columns.begin - half.first_column, rows.size(), columns.size());
  };
  Reflections plan = reflections(distribution, position);
  const auto is_local = [&](const Reflection& rectangle) { return rectangle.peer == crew.context->rank(); };
  std::vector<Reflection> outgoing = plan.computed;
  std::erase_if(outgoing, is_local);

  Messages messages(*crew.context);
  T* next = room.data<T>();
  std::vector<std::pair<Strided<T>, Strided<T>>> arrivals;
  lay_out_by_peer(
      plan.awaited, next,
      [&](const Reflection& theirs, Strided<T> place) {
        arrivals.emplace_back(place, part(theirs.columns, theirs.rows));
      },
      [&](int peer, std::span<std::byte> bytes) { messages.receive(peer, bytes); });
  lay_out_by_peer(
      outgoing, next,
      [&](const Reflection& mine, Strided<T> place) { copy_matrix(crew, part(mine.rows, mine.columns), place, false); },
      [&](int peer, std::span<std::byte> bytes) { messages.send(peer, bytes); });

  for (const Range square : plan.diagonal) reflect_square(crew, part(square, square), hermitian);
  for (const Reflection& mine : plan.computed) {
    if (is_local(mine))
      copy_matrix(crew, part(mine.rows, mine.columns).transposed(), part(mine.columns, mine.rows), hermitian);
  }
  messages.wait();
  for (const auto& [message, place] : arrivals) copy_matrix(crew, message.transposed(), place, hermitian);
}

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type
#define HALOTILE_INSTANTIATE_REFLECT(T) \
  template void reflect(const Crew&, const Distribution&, const Position&, Strided<T>, bool, Room);
// NOLINTEND(bugprone-macro-parentheses)
HALOTILE_FOR_EACH_ENTRY_TYPE(HALOTILE_INSTANTIATE_REFLECT)

}  // namespace halotile::matmul
