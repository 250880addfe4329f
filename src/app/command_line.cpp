#include "src/app/command_line.hpp"

#include <algorithm>
#include <boost/program_options/cmdline.hpp>
#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>
#include <boost/program_options/positional_options.hpp>
#include <boost/program_options/variables_map.hpp>
#include <set>
#include <sstream>

#include "halotile/error.hpp"
#include "io/job/reference.hpp"
#include "io/job/text.hpp"

namespace halotile::app {
namespace {

namespace po = boost::program_options;

constexpr unsigned kHelpWidth = 100;
constexpr int kMostToPlanFor = 100'000'000;

constexpr std::string_view kUsage =
    R"(halotile solves Laplace and Poisson problems and multiplies matrices, on any number of ranks.

  halotile run JOB.ini [options]      do the job, alone or under mpiexec
  halotile plan JOB.ini [options]     say what a run would do, without doing it
  halotile help [laplace|matmul]      list the keys of a job file
  halotile --version

run and plan take overrides, which set or add a key: --SECTION.KEY=VALUE, as in --grid.cells=64,64.
)";

constexpr std::string_view kExitCodes = R"(
Exit codes: 0 done; 1 the disk, the memory or MPI failed; 2 bad input; 3 stopped early, with a
checkpoint; 4 an [expect] line or the self-check failed.
)";

/// The options of one command, bound to the invocation.
po::options_description options_of(Command command, Invocation& into) {
  const auto positive = [](const char* name, std::optional<int>& target) {
    return po::value<int>()->value_name("N")->notifier([name, &target](int count) {
      if (count < 1 || count > kMostToPlanFor) io::refuse(name, "must be from 1 to " + std::to_string(kMostToPlanFor));
      target = count;
    });
  };
  po::options_description options(kHelpWidth);
  auto add = options.add_options();
  if (command == Command::kHelp) {
    add("markdown", po::bool_switch(&into.markdown), "print the keys as the manual's tables");
    return options;
  }
  add("json", po::bool_switch(&into.json), "print one JSON object in place of the summary");
  if (command == Command::kRun) {
    add("no-output", po::bool_switch(&into.no_output), "write no file, not even a checkpoint");
    add("resume", po::bool_switch(&into.resume), "go on from the checkpoint, if there is one");
    add("quiet", po::bool_switch(&into.quiet), "print no summary, progress or hints; errors and JSON still appear");
  } else {
    add("ranks", positive("--ranks", into.ranks), "plan for N ranks (default: 1, or those of parallel.grid)");
    add("threads", positive("--threads", into.threads),
        "each with N threads (default: as a run on this host would have)");
  }
  return options;
}

/// Boost's hook for --SECTION.KEY=VALUE, whose names cannot be declared in advance.
std::vector<po::option> take_override(std::vector<std::string>& arguments) {
  const std::string argument = arguments.front();
  const std::size_t equals = argument.find('=');
  const std::string name = argument.substr(0, equals);
  if (!name.starts_with("--") || name.find('.') == std::string::npos) return {};
  if (equals == std::string::npos) io::refuse(name, "write " + name + "=VALUE, with no space around the =");
  arguments.erase(arguments.begin());
  po::option option(name.substr(2), {argument.substr(equals + 1)});
  option.unregistered = true;
  return {option};
}

[[noreturn]] void refuse_option(const std::string& name, const po::options_description& options) {
  std::vector<std::string> known;
  for (const auto& option : options.options()) known.push_back("--" + option->long_name());
  const bool meant_for_mpiexec = name == "-n" || name == "-np" || name == "ranks";
  io::refuse(name.starts_with('-') ? name : "--" + name,
             meant_for_mpiexec ? "mpiexec sets the ranks of a run: mpiexec -n 4 halotile run JOB.ini"
                               : "unknown option; this command takes " + io::alternatives(known) +
                                     ", and a job's keys are set with --SECTION.KEY=VALUE");
}

/// Reads the options and overrides into the invocation, and returns the other words.
std::vector<std::string> read_options(const std::vector<std::string>& arguments, Invocation& into) {
  const po::options_description options = options_of(into.command, into);
  po::parsed_options parsed = po::command_line_parser(arguments)
                                  .options(options)
                                  .style(po::command_line_style::unix_style ^ po::command_line_style::allow_guessing)
                                  .extra_style_parser(take_override)
                                  .allow_unregistered()
                                  .run();
  std::vector<std::string> words;
  std::set<std::string> overridden;
  for (const po::option& option : parsed.options) {
    if (option.position_key >= 0) {
      words.push_back(option.value.front());
    } else if (option.string_key.find('.') != std::string::npos && option.value.size() == 1) {
      if (!overridden.insert(io::lower_case(option.string_key)).second) {
        io::refuse("--" + option.string_key, "is given twice; remove one of the two");
      }
      into.overrides.emplace_back(option.string_key, option.value.front());
    } else if (option.unregistered) {
      refuse_option(option.string_key, options);
    }
  }
  po::variables_map values;
  po::store(parsed, values);
  po::notify(values);
  return words;
}

Command command_named(const std::string& word) {
  if (word == "run") return Command::kRun;
  if (word == "plan") return Command::kPlan;
  if (word == "help") return Command::kHelp;
  io::refuse(io::quote(word), "unknown command; write halotile run JOB.ini, halotile plan JOB.ini or halotile help");
}

std::optional<io::JobKind> topic_named(const std::vector<std::string>& words) {
  if (words.empty() || words.front() == "run" || words.front() == "plan") return std::nullopt;
  for (const io::JobKind kind : {io::JobKind::kLaplace, io::JobKind::kMatmul}) {
    if (words.size() == 1 && io::lower_case(words.front()) == io::name_of(kind)) return kind;
  }
  io::refuse("help", "the topics are laplace and matmul");
}

}  // namespace

Invocation parse_command_line(const std::vector<std::string>& arguments) {
  Invocation invocation;
  const auto given = [&](std::string_view option) { return std::ranges::count(arguments, option) > 0; };
  if (given("--version")) invocation.command = Command::kVersion;
  if (given("--version") || given("--help") || given("-h")) return invocation;
  if (arguments.empty()) throw InputError("no command; write halotile run JOB.ini, or halotile help");

  invocation.command = command_named(arguments.front());
  std::vector<std::string> words;
  try {
    words = read_options({arguments.begin() + 1, arguments.end()}, invocation);
  } catch (const po::error& error) {
    throw InputError(error.what());
  }
  if (invocation.command == Command::kHelp) {
    invocation.topic = topic_named(words);
  } else if (words.size() == 1) {
    invocation.job_file = words.front();
  } else if (words.empty()) {
    io::refuse(arguments.front(), "the job file is missing; write halotile " + arguments.front() + " JOB.ini");
  } else {
    io::refuse(io::quote(words[1]),
               "only one job file is taken; an override is written --SECTION.KEY=VALUE, in quotes if it has spaces");
  }
  return invocation;
}

std::string help_text(const Invocation& invocation) {
  if (invocation.command == Command::kVersion) return "halotile " HALOTILE_VERSION "\n";
  if (invocation.markdown) return io::reference_markdown(invocation.topic);
  Invocation unused;
  std::ostringstream text;
  text << kUsage << "\nOptions of run\n"
       << options_of(Command::kRun, unused) << "\nOptions of plan\n"
       << options_of(Command::kPlan, unused) << "\nOptions of help\n"
       << options_of(Command::kHelp, unused) << kExitCodes << io::reference_text(invocation.topic);
  return text.str();
}

}  // namespace halotile::app
