#include "src/app/laplace_fields.hpp"

#include <algorithm>

#include "io/job/text.hpp"
#include "src/app/units.hpp"

namespace halotile::app {

Fields::Fields(const Context& context, const io::LaplaceJob& job) : context_(&context) {
  for (const auto& [name, array] : job.fields) {
    io::ArrayFile file(context, array.file, array.dataset, io::ArrayUse::kField, array.origin);
    const std::vector<Index> pixels{file.shape()[0], file.shape()[1]};
    context.collectively([&, &origin = array.origin] {
      if (!file.is_image() || pixels == job.grid.cells) return;
      io::refuse(origin, "an image has one pixel a cell, but this has " + format_shape(pixels) + " for " +
                             format_shape(job.grid.cells) + " cells; change or remove grid.cells");
    });
    entries_.emplace(name, Entry{std::move(file), std::nullopt, array.origin});
  }
}

void Fields::load(const ProcessGrid& grid) {
  for (auto& named : entries_) {
    Entry& entry = named.second;
    context_->collectively([&] { entry.values.emplace(*context_, Layout::blocks(entry.file.shape(), grid)); });
    entry.file.read(entry.values->ref());
  }
}

void Fields::load_part(const Point& cells, const Box& part) {
  for (auto& named : entries_) {
    Entry& entry = named.second;
    Point shape = part.shape();
    for (int a = 0; a < kAxes; ++a) shape[a] += entry.file.shape()[a] - cells[a];
    context_->collectively([&] { entry.values.emplace(*context_, Layout::on_rank(shape, 0)); });
    entry.file.read_part(part.origin(), *entry.values);
  }
}

bool Fields::decodes_in(Index bytes) const {
  return std::ranges::all_of(entries_,
                             [&](const auto& named) { return named.second.file.least_read_bytes() <= bytes; });
}

laplace::Field Fields::operator[](const std::string& name) const {
  const Entry& entry = entries_.at(name);
  return {entry.values ? entry.values->ref() : ArrayRef<const double>{Layout::on_rank(entry.file.shape(), 0)},
          entry.origin};
}

Index Fields::bytes(const ProcessGrid& grid) const {
  Index entries = 0;
  for (const auto& named : entries_) entries += product(Layout::blocks(named.second.file.shape(), grid).local_shape(0));
  return entries * Index{sizeof(double)};
}

std::vector<std::filesystem::path> Fields::files() const {
  std::vector<std::filesystem::path> files;
  for (const auto& named : entries_) std::ranges::copy(named.second.file.files(), std::back_inserter(files));
  return files;
}

}  // namespace halotile::app
