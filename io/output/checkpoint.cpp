#include "io/output/checkpoint.hpp"

#include "io/arrays/array_file.hpp"
#include "io/arrays/convert.hpp"
#include "io/arrays/hdf5.hpp"
#include "io/output/structure.hpp"

namespace halotile::io {
namespace {

template <class T>
std::vector<T> read_vector(hid_t file, const char* name) {
  const Handle dataset(H5Dopen2(file, name, H5P_DEFAULT));
  std::vector<T> values(checked(H5Sget_simple_extent_npoints(Handle(H5Dget_space(dataset)))));
  if (!values.empty())
    checked(H5Dread(dataset, native_type(number_type_of<T>()), H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data()));
  return values;
}

SavedState read_state(const std::filesystem::path& path, std::uint64_t problem) {
  const Handle file = open_for_reading(path);
  const std::optional<double> iterations = real_attribute(file, "iterations");
  if (!iterations || real_attribute(file, "format_version") != kFormatVersion) {
    throw InputError("this version of halotile did not write it");
  }
  if (text_attribute(file, "problem") != problem_text(problem)) {
    throw InputError("it is the checkpoint of another problem (its job is in its attribute 'job')");
  }
  SavedState state{static_cast<Index>(*iterations), {}};
  History& history = state.history;
  history.iterations = read_vector<Index>(file, "history/iteration");
  history.measures = read_vector<double>(file, "history/measure");
  history.measure_name = text_attribute(Handle(H5Dopen2(file, "history/measure", H5P_DEFAULT)), "long_name");
  const std::size_t size = history.iterations.size();
  const bool marks_guesses = checked(H5Lexists(file, "history/guessed", H5P_DEFAULT)) > 0;
  history.guessed = marks_guesses ? read_vector<Index>(file, "history/guessed") : std::vector<Index>(size);
  if (history.measures.size() != size || history.guessed.size() != size) throw InputError("its history is damaged");
  return state;
}

}  // namespace

SavedState load_checkpoint(const Context& context, const std::filesystem::path& path, std::uint64_t problem,
                           const ArrayRef<double>& u) {
  SavedState state;
  context.collectively([&] {
    try {
      state = read_state(path, problem);
    } catch (const Error& error) {
      throw InputError("cannot resume from " + path.string() + ": " + error.what() +
                       "; move it away, or change output.file");
    }
  });
  ArrayFile(context, path, "u", ArrayUse::kField).read(u);
  return state;
}

}  // namespace halotile::io
