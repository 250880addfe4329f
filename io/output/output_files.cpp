#include "io/output/output_files.hpp"

#include <utility>

#include "halotile/error.hpp"
#include "io/arrays/file.hpp"
#include "io/figure/figure.hpp"
#include "io/output/array_writer.hpp"
#include "io/output/checkpoint.hpp"
#include "io/output/destination.hpp"
#include "io/output/structure.hpp"
#include "io/output/trace.hpp"
#include "io/output/xdmf.hpp"

namespace halotile::io {
namespace {

namespace fs = std::filesystem;

/// Collective; so are its errors.
void on_rank_zero(const Context& context, const std::function<void()>& work) {
  context.collectively([&] {
    if (context.rank() == 0) work();
  });
}

fs::path from_rank_zero(const Context& context, const std::function<fs::path()>& path) {
  std::string text = context.rank() == 0 ? path().string() : "";
  context.broadcast(text);
  return text;
}

/// Files that are written under temporary names and then published together, or not at all. Its calls are collective.
class Transaction {
 public:
  /// Only rank 0 has the destination. The first file is written by all ranks.
  Transaction(const Context& context, const Destination* destination, Role first)
      : context_(&context),
        destination_(destination),
        roles_{first},
        name_(from_rank_zero(context, [&] { return destination->names()[first]; })),
        temporary_(from_rank_zero(context, [&] { return destination->temporary(first); })) {}

  [[nodiscard]] const fs::path& name() const { return name_; }
  [[nodiscard]] const fs::path& temporary() const { return temporary_; }

  /// Adds a file beside the first. Rank 0 makes its text.
  void add(Role role, const std::function<std::string()>& text) {
    on_rank_zero(*context_, [&] { File::for_writing(destination_->temporary(role)).append(text()); });
    roles_.push_back(role);
  }

  /// Runs `write`, and returns the files that it published.
  std::vector<fs::path> commit(const std::function<void()>& write) {
    try {
      write();
      on_rank_zero(*context_, [&] { roles_ = destination_->publish(roles_); });
    } catch (const Error& error) {
      if (!error.on_every_rank()) throw;
      if (destination_ != nullptr) destination_->discard_temporaries();
      context_->collectively([&] { throw RunError("cannot write " + name_.string() + ": " + error.what()); });
    }
    std::vector<fs::path> files(context_->min(std::ssize(roles_)));
    for (std::size_t i = 0; i < files.size(); ++i) {
      files[i] = from_rank_zero(*context_, [&] { return destination_->names()[roles_[i]]; });
    }
    return files;
  }

 private:
  const Context* context_;
  const Destination* destination_;
  std::vector<Role> roles_;
  fs::path name_;
  fs::path temporary_;
};

template <class Content>
void add_figure(const Context& context, Transaction& files, const Content& content) {
  const auto timer = context.time("figure", Activity::kIo);
  const auto picture = picture_of(context, content, files.name().stem().string());
  files.add(Role::kFigure, [&] { return draw(picture); });
}

}  // namespace

OutputFiles::OutputFiles(const Context& context, OutputOptions options)
    : context_(&context), options_(std::move(options)) {
  on_rank_zero(context, [&] {
    try {
      destination_ = std::make_unique<Destination>(options_);
      resumes_ = options_.resume && destination_->has_checkpoint();
    } catch (const fs::filesystem_error& error) {
      throw RunError("cannot write " + options_.file.string() + ": " + error.code().message());
    }
  });
  resumes_ = context.any(resumes_);
  owns_checkpoint_ = resumes_;
  const fs::path folder = from_rank_zero(context, [&] { return destination_->temporary(Role::kOutput).parent_path(); });
  context.collectively([&] {
    if (fs::exists(folder)) return;
    throw RunError("cannot write " + options_.file.string() + ": rank " + std::to_string(context.rank()) +
                   " does not see its folder; put the output on a file system that all hosts share");
  });
}

OutputFiles::~OutputFiles() = default;

std::vector<fs::path> OutputFiles::write(const GridOutput& grid, const Record& record) {
  const auto timer = context_->time("write", Activity::kIo);
  Transaction files(*context_, destination_.get(), Role::kOutput);
  const auto fill = [&](const std::string& name, const ArrayRef<const double>& array) {
    write_array(*context_, {files.temporary(), name, options_.compress}, UntypedArray<const void>(array));
  };
  std::vector<fs::path> written = files.commit([&] {
    on_rank_zero(*context_, [&] { lay_out(files.temporary(), grid, record, options_.compress, std::nullopt); });
    if (grid.write_u) fill("u", grid.u);
    for (const CellField& field : grid.cell_fields) fill(field.name, field.make().cref());
    const std::string name = files.name().filename().string();
    files.add(Role::kXdmf, [&] { return xdmf_text(grid, name); });
    if (needs_links(name)) files.add(Role::kLinks, [&] { return links_image(name); });
    if (options_.figure) add_figure(*context_, files, grid);
  });
  if (destination_ && owns_checkpoint_) {
    std::error_code ignored;  // The result is safe, and a checkpoint that stays does no harm.
    fs::remove(destination_->names()[Role::kCheckpoint], ignored);
  }
  return written;
}

std::vector<fs::path> OutputFiles::write(const ProductOutput& matrices, const Record& record) {
  const auto timer = context_->time("write", Activity::kIo);
  Transaction files(*context_, destination_.get(), Role::kOutput);
  return files.commit([&] {
    on_rank_zero(*context_, [&] { lay_out(files.temporary(), matrices, record, options_.compress); });
    for (const NamedMatrix& matrix : matrices) {
      write_array(*context_, {files.temporary(), matrix.name, options_.compress},
                  std::visit([](const auto& entries) { return UntypedArray<const void>(entries); }, matrix.entries));
    }
    if (options_.figure) add_figure(*context_, files, matrices.front());
  });
}

fs::path OutputFiles::write_trace() {
  const std::string part = trace_part(*context_);
  Transaction files(*context_, destination_.get(), Role::kTrace);
  files.commit([&] {
    for (int turn = 0; turn < context_->ranks(); ++turn) {
      context_->collectively([&] {
        if (turn == context_->rank()) File::for_writing(files.temporary()).append(part);
      });
    }
  });
  return files.name();
}

fs::path OutputFiles::write_checkpoint(const GridOutput& grid, const Record& record, const Progression& progression) {
  const auto timer = context_->time("checkpoint", Activity::kIo);
  const GridOutput state{grid.coordinates, grid.length_unit, grid.unit, grid.u, grid.history};
  Transaction files(*context_, destination_.get(), Role::kCheckpoint);
  files.commit([&] {
    on_rank_zero(*context_, [&] { lay_out(files.temporary(), state, record, 0, progression); });
    write_array(*context_, {files.temporary(), "u"}, UntypedArray<const void>(state.u));
  });
  owns_checkpoint_ = true;
  return files.name();
}

SavedState OutputFiles::read_checkpoint(std::uint64_t problem, const ArrayRef<double>& u) const {
  return load_checkpoint(*context_, from_rank_zero(*context_, [&] { return destination_->names()[Role::kCheckpoint]; }),
                         problem, u);
}

}  // namespace halotile::io
