#include <fcntl.h>
#include <unistd.h>

#ifdef CORDON_STATIC_LIBC
#include <nss.h>
#endif

#include <csignal>
#include <cstring>

#include "base/document/documents.hpp"
#include "base/host/log.hpp"
#include "base/model/refusal.hpp"
#include "cli/output.hpp"
#include "cli/signals.hpp"
#include "cli/subcommand.hpp"

namespace cordon::cli {
namespace {

using Words = std::vector<std::string>;

constexpr int refused_status = 125;

/// Otherwise a pipe to the engine could become "stdout".
void reserve_standard_descriptors() {
  for (int fd = 0; fd < 3; ++fd) {
    if (::fcntl(fd, F_GETFD) < 0) ::open("/dev/null", O_RDWR);
  }
}

/// Any user can read a process's arguments, so the value in "-e NAME=VALUE" is overwritten.
void scrub_values(const Words& words, char** argv) {
  for (std::size_t i = 0; i < words.size() && words[i] != "--"; ++i) {
    const bool follows_flag = i > 0 && is_one_of(words[i - 1], {"--env", "-e", "-ie", "-ve", "-te",
                                                                "-ite", "-tie", "--mirror"});
    const bool is_joined =
        !follows_flag && (words[i].starts_with("--env=") || words[i].starts_with("--mirror="));
    const std::size_t start = is_joined ? words[i].find('=') + 1 : 0;
    const auto equals = words[i].find('=', start);
    if ((follows_flag || is_joined || words[i].starts_with("-e")) && equals != std::string::npos) {
      std::memset(argv[i] + equals + 1, '*', words[i].size() - equals - 1);
    }
  }
}

bool asks_for(const Words& words, std::string_view flag) {
  const auto end = std::find(words.begin(), words.end(), "--");
  return std::find(words.begin(), end, flag) != end;
}

int show(const std::string& text) {
  print(text);
  return 0;
}

/// An earlier run's report must not be left to stand for this one.
[[noreturn]] void refuse_usage(const Subcommand& subcommand, const Arguments& arguments) {
  const Reason reason = usage_reason(arguments.mistake().value_or(""));
  for (const Report& report : subcommand.reports)
    write_output(claim_output(arguments, report.option), report.of_refusal(reason));
  throw Refusal(reason);
}

int dispatch(Words words, std::optional<Subcommand>& subcommand) {
  if (words.size() == 2 && words[0] == "help") words = {words[1], "--help"};
  if (words.empty()) {
    print(overview_help());
    return refused_status;
  }
  if (is_one_of(words[0], {"help", "--help", "-h"})) return show(overview_help());
  if (is_one_of(words[0], {"version", "--version"})) return show("cordon " CORDON_VERSION "\n");
  if (words.size() > 1 && is_one_of(words[0], {"-v", "--verbose"})) std::swap(words[0], words[1]);

  subcommand = find_subcommand(words[0]);
  if (!subcommand) usage_error(cat(quote(words[0]), " is not a command of cordon"));
  const Arguments arguments(subcommand->groups, {words.begin() + 1, words.end()},
                            subcommand->takes_command);
  if (arguments.mistake()) refuse_usage(*subcommand, arguments);
  if (arguments.has("help-all")) return show(help_for(*subcommand, Options::all));
  if (arguments.has("help")) return show(help_for(*subcommand, Options::common));
  if (arguments.has("verbose")) log::enable(log::Verbosity::verbose);
  return subcommand->run(arguments);
}

int run_or_refuse(const Words& words) {
  std::optional<Subcommand> subcommand;
  try {
    return dispatch(words, subcommand);
  } catch (const OutputFailure&) {
    throw;
  } catch (const std::exception& error) {
    const Reason reason = reason_of(error);
    const bool executes = !subcommand || subcommand->executes;
    if (!asks_for(words, "--json")) {
      if (executes) log_refusal(reason);
      if (!executes) log::error(cat(reason.message, "; ", reason.remedy));
    } else if (!executes) {
      print_json({{"reason", document::to_value(reason)}});
    } else if (subcommand && subcommand->refusal_json != nullptr) {
      print_line(subcommand->refusal_json(reason));
    } else {
      print(refused_result(reason));
    }
    return interrupted_status(refused_status);
  }
}

}  // namespace
}  // namespace cordon::cli

int main(int argc, char** argv) {
  using namespace cordon;
  cli::reserve_standard_descriptors();
#ifdef CORDON_STATIC_LIBC
  // Any other source of names is a module that only the machine's own C library can load.
  ::__nss_configure_lookup("hosts", "files dns");
#endif
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGCHLD, SIG_DFL);
  log::enable(log::Verbosity::normal);
  try {
    const cli::Words words(argv + std::min(argc, 1), argv + argc);
    cli::scrub_values(words, argv + 1);
    return cli::run_or_refuse(words);
  } catch (const std::exception& error) {
    log::error(error.what());
    return cli::refused_status;
  }
}
