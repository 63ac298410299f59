#include "preflight/steps.hpp"

namespace cordon::preflight {
namespace {

using ecosystems::Call;
using project::Files;

bool is_shell(const Call& call) {
  return is_one_of(call.name(), {"sh", "bash", "dash"});
}

std::string script_at(const Files& files, const std::string& folder, const std::string& name) {
  const std::string path = ecosystems::path_from(folder, name);
  std::error_code absent;
  if (name.empty() || path.starts_with('/') ||
      std::filesystem::file_size(files.root() / path, absent) > (1U << 20U))
    return "";
  return files.text(path);
}

/// The program that a script's first line names.
std::optional<Call> interpreter_of(const Files& files, const Call& call) {
  const std::string text =
      contains(call.program(), "/") ? script_at(files, call.folder, call.program()) : "";
  if (!text.starts_with("#!")) return std::nullopt;
  const std::string line = text.substr(2, text.find('\n') - 2);
  auto words = split(trim(line), ' ');
  if (words.size() > 1 && base_name(words[0]) == "env") words.erase(words.begin());
  if (words.empty() || words[0].starts_with('-') || contains(words[0], "=")) return std::nullopt;
  Call made = call;
  made.words = {std::string(words[0]), call.program()};
  return made;
}

std::vector<Call> called_by(const Files& files, const Call& call) {
  if (is_shell(call)) {
    const auto operands = call.operands();
    if (operands.empty()) return {};
    return ecosystems::find_calls(
        call.has("-c") ? operands[0] : script_at(files, call.folder, operands[0]), call.folder);
  }
  for (const ecosystems::Ecosystem* ecosystem : ecosystems::all()) {
    try {
      if (ecosystem->expand != nullptr && ecosystem->owns(call))
        return ecosystem->expand(files, call);
    } catch (const document::Invalid&) {
      break;  // The command will say what is wrong with that file.
    }
  }
  // A wrapper such as ./gradlew is known by its name, and its text tells nothing more.
  if (any_of(ecosystems::all(), [&](auto* ecosystem) { return ecosystem->owns(call); })) return {};
  const auto interpreter = interpreter_of(files, call);
  return interpreter ? std::vector{*interpreter} : std::vector<Call>();
}

bool only_builds(const Files& files, const Call& call) {
  for (const ecosystems::Ecosystem* ecosystem : ecosystems::all()) {
    if (ecosystem->only_builds != nullptr && ecosystem->owns(call))
      return ecosystem->only_builds(files, call);
  }
  const std::string_view name = call.name().substr(0, call.name().find('-'));
  return is_one_of(name, {"cc", "c++", "gcc", "g++", "clang", "clang++", "ar", "ccache", "javac",
                          "tsc", "configure", "autoreconf", "autogen.sh"}) ||
         (name == "ninja" && !contains_any(join(call.operands(), " "), {"test", "check"}));
}

bool is_loop(const Call& call) {
  return is_one_of(call.name(), {"for", "while", "until", "xargs", "find", "parallel"});
}

/// A script in another language that starts programs, and is no suite of a known runner itself.
bool is_a_driver(const Files& files, const Call& call) {
  const auto operands = call.operands();
  if (operands.empty() || call.has("--test") || call.has("-m") ||
      (call.name() != "node" && !call.name().starts_with("python")))
    return false;
  const std::string text = script_at(files, call.folder, operands[0]);
  return contains_any(text, {"subprocess", "os.system", "child_process"}) &&
         !contains_any(text, {"unittest.main", "pytest.main", "node:test", "'tape'", "\"tape\""});
}

bool is_a_rerun(const Call& call) {
  return call.is_conditional && (call.has("--lf") || call.has("--last-failed") ||
                                 call.has("--rerun-failed") || call.has("--onlyFailures"));
}

Step read_step(const project::Command& command, const Files& files) {
  constexpr std::size_t most_calls = 500;
  Step step{command.in, ecosystems::find_calls(command.request().argv.back(), command.in)};
  for (Call& call : step.direct)
    call.is_conditional = call.is_conditional || command.env.contains("PATH");
  std::vector<Call> all = step.direct;
  std::set<std::string> seen;
  for (std::size_t i = 0; i < all.size() && all.size() < most_calls; ++i) {
    const Call call = all[i];
    if (!seen.insert(cat(call.folder, '\n', join(call.words, "\n"))).second) {
      step.repeats = step.repeats || (!is_basic(call) && !only_builds(files, call));
      continue;
    }
    const std::vector<Call> called = called_by(files, call);
    for (Call inner : called) {
      inner.is_vital = inner.is_vital && call.is_vital;
      inner.is_conditional = inner.is_conditional || call.is_conditional;
      all.push_back(inner);
      inner.is_vital = false;  // A script may have changed by the time that it runs.
      step.indirect.push_back(std::move(inner));
    }
    step.repeats = step.repeats || is_loop(call);
    if (only_builds(files, call)) {
      step.builds = true;
      continue;
    }
    if (!called.empty() || (is_basic(call) && !is_shell(call))) continue;
    ++step.possible_runners;
    step.loses_a_status = step.loses_a_status || !call.is_vital || call.is_conditional;
    if (is_a_driver(files, call)) step.loses_a_status = step.repeats = true;
    step.reruns = step.possible_runners == 2 && is_a_rerun(call);
  }
  step.indirect.resize(std::min(step.indirect.size(), most_calls));
  return step;
}

}  // namespace

bool is_basic(const Call& call) {
  return is_shell(call) ||
         is_one_of(call.program(),
                   {"[",    "[[",     ":",     "}",    "awk",   "cat",  "chmod",  "cmp",  "cp",
                    "cut",  "diff",   "done",  "echo", "esac",  "exit", "false",  "fi",   "for",
                    "grep", "head",   "ln",    "ls",   "mkdir", "mv",   "printf", "read", "rm",
                    "sed",  "set",    "sleep", "sort", "tail",  "test", "touch",  "tr",   "true",
                    "wc",   "export", "tee",   "pwd",  "uniq",  "unset"});
}

std::vector<Call> Step::calls() const {
  std::vector<Call> all = direct;
  append(all, indirect);
  return all;
}

bool Step::may_use(const ecosystems::Ecosystem& ecosystem) const {
  const std::vector<Call> all = calls();
  const auto is_called = [&](const ecosystems::Ecosystem* candidate) {
    return any_of(all, [&](const Call& call) { return candidate->owns(call); });
  };
  if (is_called(&ecosystem)) return true;
  const auto is_known = [&](const Call& call) {
    const auto reads_it = [&](const Call& shell) {
      return is_shell(shell) && shell.has(call.program());
    };
    return is_basic(call) || any_of(all, reads_it);
  };
  return none_of(ecosystems::all(), is_called) && (all.empty() || !all_of(all, is_known));
}

std::vector<Step> read_steps(const std::vector<project::Command>& commands, const Files& files) {
  return mapped(commands, [&](const project::Command& one) { return read_step(one, files); });
}

}  // namespace cordon::preflight
