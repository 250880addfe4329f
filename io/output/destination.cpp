#include "io/output/destination.hpp"

#include <unistd.h>

#include <algorithm>

#include "halotile/error.hpp"
#include "io/arrays/hdf5.hpp"
#include "io/figure/signature.hpp"
#include "io/output/xdmf.hpp"

namespace halotile::io {
namespace {

namespace fs = std::filesystem;

constexpr std::array kSuffixes{"", ".xmf", ".svg", ".trace.json", ".checkpoint.h5", ".links"};  // By Role.

fs::path follow_links(fs::path path) {
  constexpr int kMostLinks = 40;
  for (int links = 0; fs::is_symlink(path); ++links) {
    if (links == kMostLinks) throw InputError(path.string() + " is a loop of symbolic links; change output.file");
    path = path.parent_path() / fs::read_symlink(path);
  }
  return path;
}

fs::path folder_of(const fs::path& file) { return file.has_parent_path() ? file.parent_path() : "."; }

bool is_hdf5(Role role) { return role == Role::kOutput || role == Role::kCheckpoint; }

bool halotile_wrote(const fs::path& path, Role role) {
  constexpr Index kSignatureWithin = 200;
  try {
    const File file = File::for_reading(path);
    if (!is_hdf5(role)) return file.text({0, kSignatureWithin}).find(kSignature) != std::string::npos;
    const Handle root = open_for_reading(path);
    return has_attribute(root, "halotile_version") && has_attribute(root, "problem") == (role == Role::kCheckpoint);
  } catch (const Error&) {
    return false;  // What cannot be read cannot be shown to be ours.
  }
}

std::vector<Role> roles_of(const OutputOptions& options, const fs::path& output) {
  std::vector<Role> roles{Role::kOutput};
  if (options.kind == OutputKind::kGrid) roles.insert(roles.end(), {Role::kXdmf, Role::kCheckpoint});
  if (options.kind == OutputKind::kGrid && needs_links(output.filename())) roles.push_back(Role::kLinks);
  if (options.figure) roles.push_back(Role::kFigure);
  if (options.trace) roles.push_back(Role::kTrace);
  return roles;
}

}  // namespace

FileNames::FileNames(const fs::path& output) : output_(follow_links(output)) {
  const auto refuse = [&](const std::string& cause) {
    throw InputError("cannot write " + output_.string() + ": " + cause + "; change output.file");
  };
  if (!output_.has_filename() || fs::is_directory(output_)) refuse("it is a folder");
  if (fs::exists(output_) && !fs::is_regular_file(output_)) refuse("it is not a regular file");
  if (!fs::is_directory(folder_of(output_))) refuse("there is no folder " + folder_of(output_).string());
  if (output_.extension() == ".xmf" || output_.extension() == ".svg") {
    refuse("the output is an HDF5 file, and this is the name of a file that goes beside it");
  }
}

fs::path FileNames::base() const {
  return output_.extension() == ".h5" ? fs::path(output_).replace_extension() : output_;
}

fs::path FileNames::operator[](Role role) const {
  if (role == Role::kLinks) return fs::path(output_).replace_filename(links_name(output_.filename()));
  return role == Role::kOutput ? output_ : base() += kSuffixes[static_cast<int>(role)];
}

Destination::Destination(const OutputOptions& options)
    : options_(options), names_(options.file), staging_(names_[Role::kOutput], names_.base().filename()) {
  for (const Role role : roles_of(options, names_[Role::kOutput])) {
    if (const std::string why = objection(role); !why.empty()) throw InputError(names_[role].string() + " " + why);
  }
  if (has_checkpoint() && !options.resume && !options.overwrite) {
    throw InputError(
        names_[Role::kCheckpoint].string() +
        " holds an unfinished run; add --resume to continue it, or set output.overwrite = true to start afresh");
  }
  check_space();
}

bool Destination::has_checkpoint() const { return fs::exists(names_[Role::kCheckpoint]); }

fs::path Destination::temporary(Role role) const { return staging_.file(kSuffixes[static_cast<int>(role)]); }

bool Destination::is_input(Role role) const {
  std::error_code missing;
  return std::ranges::any_of(options_.inputs,
                             [&](const fs::path& input) { return fs::equivalent(input, names_[role], missing); });
}

std::string Destination::objection(Role role) const {
  const fs::path path = names_[role];
  if (!fs::exists(fs::symlink_status(path))) return {};
  if (is_input(role)) return "is an input of this job, and is never replaced; change output.file";
  if (fs::exists(path) && !fs::is_regular_file(path)) return "is not a regular file; change output.file";
  if (fs::exists(path) && access(path.c_str(), W_OK) != 0) return "is write-protected; change that, or output.file";
  if (options_.overwrite || halotile_wrote(path, role)) return {};
  return std::string("exists and is not ") + (role == Role::kCheckpoint ? "a checkpoint" : "an output") +
         " that halotile wrote; change output.file, or set output.overwrite = true to replace it";
}

void Destination::check_space() const {
  constexpr Index kBeyondArrays = Index{16} << 10;
  try {
    staging_.check_room((options_.compress > 0 ? 0 : options_.array_bytes) + kBeyondArrays);
  } catch (const RunError& error) {
    throw RunError("cannot write " + names_[Role::kOutput].string() + ": " + error.what());
  }
}

/// Something that may not be replaced can appear during a long solve. Then neither it nor the result is lost.
void Destination::rescue_if_blocked(Role role) const {
  const std::string why = objection(role);
  if (why.empty()) return;
  const fs::path rescued = names_[role].replace_extension(staging_.token() + ".h5");
  fs::rename(temporary(role), rescued);
  throw RunError("it " + why + ". This run's result is in " + rescued.string());
}

/// The files beside an old output go first, so that a kill never leaves them beside a new one.
void Destination::replace(Role role) const {
  std::vector<Role> outdated;
  for (const Role beside : {Role::kXdmf, Role::kFigure, Role::kTrace}) {
    if (role == Role::kOutput && !is_input(beside) && halotile_wrote(names_[beside], beside))
      outdated.push_back(beside);
  }
  const auto aside = [&](Role beside) { return temporary(beside) += ".old"; };
  std::error_code ignored;
  for (const Role beside : outdated) fs::rename(names_[beside], aside(beside), ignored);
  std::error_code error;
  fs::rename(temporary(role), names_[role], error);
  if (!error) return;
  for (const Role beside : outdated) fs::rename(aside(beside), names_[beside], ignored);
  throw RunError(error.message());
}

std::vector<Role> Destination::publish(std::vector<Role> roles) const {
  std::erase_if(roles, [&](Role role) { return !is_hdf5(role) && !objection(role).empty(); });
  if (roles.empty()) return {};
  for (const Role role : roles) {
    if (fs::exists(names_[role]))
      fs::permissions(temporary(role), fs::status(names_[role]).permissions() | fs::perms::owner_write);
    File::for_writing(temporary(role)).start_sync();
  }
  for (const Role role : roles) File::for_writing(temporary(role)).sync();
  if (is_hdf5(roles.front())) rescue_if_blocked(roles.front());

  // While the old file is open, the renames do not wait for its space to be freed.
  const File old = File::pin(names_[roles.front()]);
  replace(roles.front());
  // The result is safe by now, so a file beside it that cannot take its name is only left out.
  std::erase_if(roles, [&, first = roles.front()](Role role) {
    std::error_code error;
    if (role != first) fs::rename(temporary(role), names_[role], error);
    return static_cast<bool>(error);
  });
  sync_folder(folder_of(names_[Role::kOutput]));
  return roles;
}

}  // namespace halotile::io
