#include "ecosystems/inspection.hpp"

#include "base/text/colour.hpp"
#include "ecosystems/ecosystem.hpp"

namespace cordon::ecosystems {

Answer Inspection::ask(const std::vector<std::string>& argv, const Environment& more) const {
  Environment all = more;
  all.insert(env.begin(), env.end());
  return ask_(argv, all);
}

Answer Inspection::ask_shell(const std::string& script,
                             const std::vector<std::string>& arguments) const {
  std::vector<std::string> argv{"/bin/sh", "-c", script, "sh"};
  append(argv, arguments);
  return ask(argv);
}

std::vector<std::string> Inspection::lines_of(const std::string& script,
                                              const std::vector<std::string>& arguments) const {
  return words_of(ask_shell(script, arguments).out, '\n');
}

std::vector<std::string> Inspection::absent_below(const std::string& top,
                                                  const std::set<std::string>& paths) const {
  std::vector<std::string> arguments{top};
  arguments.insert(arguments.end(), paths.begin(), paths.end());
  return lines_of(R"(top=$1; shift; for f; do [ -d "$top/$f" ] || echo "$f"; done)", arguments);
}

std::string Inspection::advice(const std::string& command) const {
  return cat("run '", command, "' in ", folder.empty() ? "the project's folder" : quote(folder));
}

std::map<std::string, std::string> Inspection::read(const std::vector<std::string>& paths) const {
  constexpr std::ptrdiff_t batch = 500;
  std::map<std::string, std::string> contents;
  for (auto next = paths.begin(); next != paths.end();) {
    std::vector<std::string> argv{"head", "-v", "-c", "33554432", "--"};
    const auto end = next + std::min(batch, paths.end() - next);
    std::copy_if(next, end, std::back_inserter(argv), [](const std::string& path) {
      return path.size() < 1024 && !has_control_character(path);
    });
    next = end;
    // Each file comes after a line "==> NAME <==".
    const std::string out = "\n" + ask(argv).out;
    for (auto at = out.find("\n==> "); at != std::string::npos;) {
      const auto name_end = out.find(" <==\n", at);
      if (name_end == std::string::npos) break;
      const std::string name = out.substr(at + 5, name_end - at - 5);
      at = out.find("\n==> ", name_end + 5);
      contents[name] = out.substr(name_end + 5, at - name_end - 5);
    }
  }
  return contents;
}

std::vector<std::string> version_command(const std::string& program) {
  const Ecosystem* owner = with_tool(base_name(program));
  return {program, owner != nullptr ? owner->version_option : "--version"};
}

std::string Inspection::version_of(const std::string& program) const {
  const Answer answer = ask(version_command(program));
  if (!answer.ok) return "";
  const std::string& said = answer.out.empty() ? answer.err : answer.out;
  const Installable* tool = installable_with(program);
  std::string version = tool != nullptr ? tool->version_in(said) : find_version(said);
  if (versions != nullptr && !version.empty())
    (*versions)[tool != nullptr ? tool->name : program] = version;
  return version;
}

bool Inspection::calls_program(std::string_view name) const {
  return any_of(calls, [&](const Call& call) { return call.name() == name; });
}

void Inspection::check_version(Finding::Kind kind, const std::string& program,
                               const std::string& range, std::string_view source) {
  if (trim(range).empty()) return;
  const std::string version = version_of(program);
  if (!violates(version, range, dialect)) return;
  if (kind == Finding::Kind::note && rules_out_major(range, version, dialect))
    kind = Finding::Kind::missing;
  findings.push_back({.kind = kind,
                      .problem = cat(source, " asks for ", program, " ", quote(trim(range)),
                                     ", and the sandbox has ", version),
                      .program = program,
                      .wanted_version = std::string(trim(range)),
                      .dialect = dialect});
}

std::function<bool(std::string_view)> complains_of(std::vector<std::string> names) {
  // The last word is the name, as in "the native code of a". A path may be given by its end.
  for (std::string& name : names) name = lowercase(base_name(name.substr(name.rfind(' ') + 1)));
  return [names = std::set(names.begin(), names.end())](std::string_view output) {
    constexpr int lines_of_a_complaint = 3;
    int left = 0;
    for (const auto whole : split(output, '\n')) {
      std::string line = lowercase(without_colour(whole));
      if (contains_any(line, {"cannot", "can't", "could not", "couldn't", "unable to", "failed to",
                              "not found", "no such", "no module", "no package", "missing",
                              "enoent", "install", "unrecognized", "disabled", "does not exist"}))
        left = lines_of_a_complaint;
      if (left == 0) continue;
      --left;
      std::replace_if(
          line.begin(), line.end(),
          [](char c) {
            return contains("/:'\"`,;()[]\t\r", {&c, 1});
          },
          ' ');
      for (const auto word : split(line, ' ')) {
        if (names.contains(std::string(word.substr(0, word.find_last_not_of('.') + 1))))
          return true;
      }
    }
    return false;
  };
}

std::string some_of(const std::vector<std::string>& names) {
  constexpr std::size_t shown = 3;
  std::vector<std::string> first;
  for (std::size_t i = 0; i < std::min(shown, names.size()); ++i)
    first.push_back(printable(names[i].substr(0, 200)));
  return cat(join(first, ", "),
             names.size() > shown ? cat(" and ", names.size() - shown, " more") : "");
}

std::string difference(std::string_view name, std::string_view installed, std::string_view locked) {
  return cat(name, " ", installed, " (locked: ", locked, ")");
}

void Inspection::report_missing(const std::vector<std::string>& names, std::string_view source,
                                std::string remedy, std::function<bool(const Call&)> affects) {
  if (names.empty()) return;
  findings.push_back({.kind = Finding::Kind::missing,
                      .problem = cat(child_path(folder, source), " declares ", some_of(names),
                                     ", which the sandbox lacks"),
                      .remedy = std::move(remedy),
                      .affects = std::move(affects),
                      .is_named_in = complains_of(names)});
}

void Inspection::expect_complaints(std::vector<std::string> phrases, std::string_view source,
                                   std::string remedy) {
  if (is_fetched)
    remedy =
        "the fetch did not bring that: name the files that decide it in environment.fetch.inputs, "
        "or fetch with environment.fetch.commands";
  findings.push_back(
      {.kind = Finding::Kind::missing,
       .problem = cat(child_path(folder, source), " needs something that the sandbox lacks"),
       .remedy = std::move(remedy),
       .is_named_in =
           [phrases = std::move(phrases)](std::string_view output) {
             return any_of(phrases, [&](const std::string& one) { return contains(output, one); });
           },
       .is_unseen = true});
}

void Inspection::report_outside(const std::vector<std::string>& paths, std::string_view source) {
  for (const std::string& path : paths) {
    const std::string whole = path_from(folder, path);
    if ((!whole.starts_with('/') && !is_within(whole, "..")) ||
        ask_shell(R"(test -f "$1" || test -f "$1/$2")", {path, std::string(source)}).ok)
      continue;
    return report_missing({path}, source,
                          cat("it is outside the workspace: pass --workspace-path host --mount ",
                              shell_word(printable(path_from(files.root(), whole)))));
  }
}

void Inspection::report_drift(const std::vector<std::string>& differences,
                              std::string_view lockfile, std::string remedy) {
  if (differences.empty()) return;
  findings.push_back({.kind = Finding::Kind::drift,
                      .problem = cat("what is installed differs from ",
                                     child_path(folder, lockfile), ": ", some_of(differences)),
                      .remedy = std::move(remedy)});
}

void Inspection::leave_out(const std::vector<std::string>& paths, Finding finding) {
  if (paths.empty()) return;
  finding.was_left_out = can_remove && ask_shell(R"(rm -rf -- "$@")", paths).ok;
  finding.kind = finding.was_left_out ? Finding::Kind::missing : Finding::Kind::drift;
  if (finding.was_left_out) finding.problem += ", and so was left out of the copy";
  findings.push_back(std::move(finding));
}

std::vector<std::string> Inspection::differing(const std::vector<std::string>& pairs) const {
  constexpr std::ptrdiff_t batch = 1000;
  std::vector<std::string> found;
  for (auto next = pairs.begin(); next != pairs.end();) {
    const auto end = next + std::min(batch, pairs.end() - next);
    append(found, lines_of(R"(command -v cmp > /dev/null || exit
while [ $# -gt 0 ]; do cmp -s -- "$1" "$2" || printf '%s\n' "$2"; shift 2; done)",
                           {next, end}));
    next = end;
  }
  return found;
}

}  // namespace cordon::ecosystems
