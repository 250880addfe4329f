#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "halotile/laplace_function.hpp"
#include "io/arrays/array_file.hpp"
#include "io/job/job.hpp"

namespace halotile::app {

/// The job's fields. Until `load`, they have a shape but no entries, which is all that a plan needs.
class Fields {
 public:
  /// Collective. Reads the headers.
  Fields(const Context& context, const io::LaplaceJob& job);

  /// Collective.
  void load(const ProcessGrid& grid);
  /// Collective. Loads only what belongs to a `part` of the grid's `cells`; the fields then have that part's shape.
  void load_part(const Point& cells, const Box& part);
  /// Whether `load_part` can decode each file in so much memory.
  [[nodiscard]] bool decodes_in(Index bytes) const;

  [[nodiscard]] laplace::Field operator[](const std::string& name) const;
  /// What `load` allocates on the rank with the most.
  [[nodiscard]] Index bytes(const ProcessGrid& grid) const;
  [[nodiscard]] std::vector<std::filesystem::path> files() const;

 private:
  struct Entry {
    io::ArrayFile file;
    std::optional<Array<double>> values;
    std::string origin;
  };

  const Context* context_;
  std::map<std::string, Entry> entries_;
};

}  // namespace halotile::app
