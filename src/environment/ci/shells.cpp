#include "environment/ci/shells.hpp"

#include "base/model/variables.hpp"
#include "base/text/utf8.hpp"
#include "policy/facts.hpp"

namespace cordon::environment::ci {

using importers::is_known;
using importers::unknown;

bool is_a_literal(const ShellWord& word) {
  return !word.is_expanded ||
         (word.written.find_first_of("$`*?{") == std::string::npos && word.written[0] != '~');
}

std::string text_of(const Words& words) {
  return join(mapped(words,
                     [](const std::string& word) {
                       return word.starts_with(ecosystems::as_written) ? word.substr(1)
                                                                       : shell_word(word);
                     }),
              " ");
}

void Shells::begin(const importers::Step& step) {
  if (step.goes_on) return;
  now = {.folder = step.in, .env = step.env};
  now.env.insert(later_env_.begin(), later_env_.end());
}

std::optional<std::string> Shells::value_of(const std::string& name) const {
  for (const Environment* env : {&now.unexported, &now.env, &job_env_}) {
    if (env->contains(name)) return env->at(name);
  }
  if (name == "GITHUB_WORKSPACE") return policy::inside::workspace;
  if (name == "RUNNER_TEMP") return "/tmp";
  if (name == "RUNNER_OS") return "Linux";
  if (is_one_of(name, {"GITHUB_ENV", "GITHUB_PATH", "GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY"}))
    return std::nullopt;
  if (name.starts_with("GITHUB_") || name.starts_with("RUNNER_") || name.starts_with("CI_"))
    return std::string(unknown);
  return std::nullopt;
}

std::string Shells::expanded(std::string_view text) const {
  std::string made;
  char open = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if ((c == '\'' || c == '"') && (open == 0 || open == c)) open = open == 0 ? c : '\0';
    const bool has_braces = text.substr(i, 2) == "${";
    const std::size_t start = i + (has_braces ? 2 : 1);
    std::size_t end = start;
    while (c == '$' && open != '\'' && end < text.size() && is_variable_name(cat('_', text[end])))
      ++end;
    const bool is_whole = end > start && (!has_braces || text.substr(end, 1) == "}");
    const auto value =
        is_whole ? value_of(std::string(text.substr(start, end - start))) : std::nullopt;
    if (value && value->size() < 1000 &&
        value->find_first_of("$`'\"\\;&|<>()*?#\n") == std::string::npos) {
      made += *value;
      i = end - (has_braces ? 0 : 1);
    } else {
      made += text.substr(i, c == '\\' && open != '\'' ? 2 : 1);
      i += c == '\\' && open != '\'' ? 1 : 0;
    }
  }
  return made;
}

void Shells::add_state(const std::string& text) {
  if (now.state.empty()) now.folder_of_state = now.folder;
  if (is_known(text)) now.state.push_back(text);
}

void Shells::change_folder(const Statement& statement) {
  const std::vector<ShellWord>& words = statement.first.words;
  if (!now.state.empty()) add_state(statement.text);
  if (words[0].text == "popd" || (words.size() == 2 && words[1].text == "-")) {
    now.folder = now.folders.empty() ? unknown : now.folders.back();
    if (!now.folders.empty()) now.folders.pop_back();
    return;
  }
  now.folders.push_back(now.folder);
  const std::string top = policy::inside::workspace;
  const std::string whole = project::path_from(child_path(top, now.folder), words.back().text);
  const bool is_inside =
      words.size() == 2 && is_a_literal(words[1]) && is_known(whole) && is_within(whole, top);
  now.folder =
      is_inside ? whole.substr(std::min(top.size() + 1, whole.size())) : std::string(unknown);
}

void Shells::assign(const Statement& statement, bool exports) {
  for (const ShellWord& word : statement.first.words) {
    if (!word.is_an_assignment()) continue;
    const auto equals = word.text.find('=');
    const std::string name = word.text.substr(0, equals);
    const bool is_exported = exports || now.env.contains(name) || job_env_.contains(name);
    now.unexported.erase(name);
    const bool is_open =
        !is_known(word.text) || contains_any(word.written, {"curl ", "wget ", "gh ", "docker "});
    if (is_open || is_a_literal(word)) {
      const std::string value = is_open ? std::string(unknown) : word.text.substr(equals + 1);
      (is_exported ? now.env : now.unexported)[name] = value;
      if (!is_exported && value.find_first_of("$`'\"\\;&|<>()*?#") != std::string::npos)
        add_state(word.written);
    } else {
      add_state(cat(is_exported ? "export " : "", word.written));
      now.unexported[name] = "$";  // Its name stays in the commands.
    }
  }
}

/// A script hands these to the later steps by a line in a file.
void Shells::hand_on(const Statement& statement) {
  if (statement.text.starts_with("if") || statement.text.starts_with("case")) return;
  std::string text = statement.text;
  for (const char* here : {"$PWD", "${PWD}", "$(pwd)"})
    text = replace_all(text, here, child_path(policy::inside::workspace, now.folder));
  for (const ecosystems::Segment& segment : ecosystems::read_segments(text)) {
    const std::vector<ShellWord>& words = segment.words;
    if (words.size() < 2 || words[words.size() - 2].text != "echo") continue;
    const ShellWord& line = words.back();
    const auto equals = line.text.find('=');
    if (contains(text, "GITHUB_ENV") && line.is_an_assignment())
      later_env_[line.text.substr(0, equals)] =
          is_a_literal(line) ? line.text.substr(equals + 1) : std::string(unknown);
    if (contains(text, "GITHUB_PATH") && is_a_literal(line) &&
        is_within(line.text, policy::inside::workspace) && is_known(line.text) &&
        !contains(line.text, "env/bin"))
      lasting.push_back(cat("PATH=", shell_word(line.text), ":$PATH"));
  }
}

bool Shells::sets_up(const Statement& statement) {
  const std::vector<ShellWord>& words = statement.first.words;
  if (contains_any(statement.text, {"GITHUB_ENV", "GITHUB_PATH", "GITHUB_OUTPUT"}) ||
      (contains(statement.text, "GITHUB_STEP_SUMMARY") && !statement.has_a_pipe))
    return hand_on(statement), true;
  if (words.empty()) return statement.form == Statement::Form::simple;
  const std::string& first = words[0].text;
  if (is_one_of(first, {"source", "."})) {
    // The layers are active already, and so are the tools.
    const bool is_the_projects =
        words.size() > 1 &&
        files_.below(now.folder).is_listed(project::path_from("", words[1].text));
    if (is_the_projects) add_state(statement.text);
    return true;
  }
  if (statement.form == Statement::Form::compound && statement.first.ending == "(" &&
      words.size() == 1 && statement.first.redirections.empty())
    return add_state(statement.text), true;  // An array, or a function.
  if (statement.form != Statement::Form::simple) return false;
  if (is_one_of(first, {"cd", "pushd", "popd"})) return change_folder(statement), true;
  if (first == "export" ||
      all_of(words, [](const ShellWord& word) { return word.is_an_assignment(); }))
    return assign(statement, first == "export"), true;
  if (first == "unset" && words.size() == 2) now.env.erase(words[1].text);
  if (first == "umask") add_state(statement.text);
  return is_one_of(first, {"set", "unset", "umask", "ulimit", "shopt", "trap", "deactivate", "exit",
                           "wait", "kill"});
}

}  // namespace cordon::environment::ci
