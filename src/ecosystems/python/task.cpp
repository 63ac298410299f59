#include "ecosystems/python/task.hpp"

#include "base/model/variables.hpp"
#include "ecosystems/python/python.hpp"

namespace cordon::ecosystems::python {
namespace {

bool is_known(const std::string& text) {
  return !contains(text, Task::unknown);
}

/// The word after an option and its value, which may be a word of its own.
Words::iterator skip_option(Words::iterator option, Words::iterator end, bool takes_a_value) {
  const auto next = option + 1;
  const bool has_one = takes_a_value && !contains(*option, "=") && next != end;
  return has_one && !next->starts_with('-') ? next + 1 : next;
}

/// A verdict needs no coverage, and the tests then run where that is not installed.
void drop_coverage(Words& words) {
  const Words opening{"-m", "coverage", "run"};
  const auto start = std::search(words.begin(), words.end(), opening.begin(), opening.end());
  if (start == words.end()) return;
  auto end = start + std::ssize(opening);
  while (end != words.end() && end->starts_with('-') && !is_one_of(*end, {"-m", "--module"}))
    end = skip_option(end, words.end(),
                      is_one_of(*end, {"--source", "--rcfile", "--include", "--omit", "--context",
                                       "--data-file", "--concurrency"}));
  if (end != words.end() && *end == "--module") *end = "-m";
  words.erase(start, end);
}

/// Those of pytest that only name its output files, or measure coverage.
void drop_options(Words& words) {
  for (auto word = words.begin(); word != words.end();) {
    const bool is_a_switch = is_one_of(*word, {"--cov-branch", "--cov-append", "--no-cov-on-fail"});
    if (is_a_switch || word->starts_with("--cov") || word->starts_with("--junit") ||
        word->starts_with("--basetemp")) {
      word = words.erase(word, skip_option(word, words.end(), !is_a_switch));
    } else {
      ++word;
    }
  }
}

std::string word_for_shell(const std::string& text, std::string_view root) {
  std::string word;
  for (std::string_view rest = text;;) {
    const auto at = rest.find(Task::root);
    if (at != 0 && !rest.empty()) word += shell_word(rest.substr(0, at));
    if (at == std::string_view::npos) return word.empty() ? "''" : word;
    word += root;
    rest.remove_prefix(at + Task::root.size());
  }
}

}  // namespace

std::string substituted(std::string_view text, const Lookup& lookup) {
  constexpr std::size_t longest = 100'000;
  Words open(1);
  for (const char c : text) {
    if (c == '{') {
      open.emplace_back();
    } else if (c == '}' && open.size() > 1) {
      const std::string inner = std::move(open.back());
      open.pop_back();
      const auto colon =
          std::min(inner.find(':', inner.starts_with('[') ? inner.find(']') : 1), inner.size());
      open.back() +=
          lookup(inner.substr(0, colon), inner.substr(std::min(colon + 1, inner.size())));
    } else {
      open.back() += c;
    }
    if (open.back().size() > longest) return std::string(Task::unknown);
  }
  return join(open, "{");
}

std::string usual_substitution(const std::string& name, const std::string& rest) {
  if (is_one_of(name, {"/", ":"})) return name;
  return name == "env" && contains(rest, ":") ? rest.substr(rest.find(':') + 1)
                                              : std::string(Task::unknown);
}

Words split_command(std::string_view line) {
  Words words;
  char quote_mark = 0;
  bool is_between = true;
  for (const char c : line) {
    const bool is_blank = quote_mark == 0 && (c == ' ' || c == '\t');
    if (is_between && !is_blank) words.emplace_back();
    is_between = is_blank;
    if (quote_mark == 0 ? c == '"' || c == '\'' : c == quote_mark) {
      quote_mark = quote_mark == 0 ? c : '\0';
    } else if (!is_blank) {
      words.back() += c;
    }
  }
  return words;
}

Words as_a_test(Words words) {
  if (words.size() > 2 && is_one_of(words[0], {"uv", "poetry"}) && words[1] == "run")
    words.erase(words.begin(), words.begin() + 2);
  if (words.empty() || words[0].empty() || contains("-!", words[0].substr(0, 1))) return {};
  if (words[0] == "py.test") words[0] = "pytest";
  if (is_one_of(words[0], {"pytest", "coverage"})) words.insert(words.begin(), {"python3", "-m"});
  if (is_one_of(words[0], {"python", "pypy", "pypy3"})) words[0] = "python3";
  drop_coverage(words);
  const std::string module = Call{.words = words}.value_of("-m");
  const std::string name = words[0] == "python3" && !module.empty() ? module : words[0];
  if (name == "pytest") drop_options(words);
  // The last two went with Python 3.12 and setuptools 72.
  const bool is_no_test = is_development_tool(normal_name(name)) ||
                          is_one_of(name, {"nose", "nosetests"}) || has_item(words, "setup.py");
  return is_no_test ? Words() : words;
}

std::optional<Task> test_task(const Files& files) {
  for (const auto read : {tox_task, hatch_task}) {
    std::optional<Task> task = read(files);
    if (!task) continue;
    const bool states_commands = !task->commands.empty();
    task->commands = mapped(task->commands, as_a_test);
    std::erase(task->commands, Words());
    const std::string all =
        join(mapped(task->commands, [](auto& one) { return join(one, " "); }), " ");
    if (states_commands && (!is_known(all) || !contains_any(all, {"test", "nose2", "trial"})))
      continue;
    std::erase_if(task->env, [](const auto& variable) {
      return !is_variable_name(variable.first) || !is_known(variable.second) ||
             variable.first == "PATH";
    });
    std::erase_if(task->requirements, [](const std::string& line) { return !is_known(line); });
    const auto from_root = [](const std::string& text) {
      return replace_all(text, Task::root, ".");
    };
    task->requirements = mapped(task->requirements, from_root);
    task->folder = path_from("", from_root(task->folder));
    if (task->folder.empty() || !files.has_folder(task->folder)) task->folder.clear();
    return task;
  }
  return std::nullopt;
}

std::string command_of(const Words& words) {
  return join(
      mapped(words, [](const std::string& word) { return word_for_shell(word, Task::root); }), " ");
}

std::string task_command(const Task& task, const std::string& command,
                         const std::string& packages) {
  const char* root = task.folder.empty() ? R"("$PWD")" : R"("$OLDPWD")";
  Environment env = task.env;
  // The tool would have installed the project.
  const std::string own = task.folder.empty() ? packages : child_path(Task::root, packages);
  if (!own.empty()) env["PYTHONPATH"] += env["PYTHONPATH"].empty() ? own : ":" + own;
  std::string text = task.folder.empty() ? "" : cat("cd ", shell_word("./" + task.folder), " && ");
  for (const auto& [name, value] : env) {
    const std::string word = word_for_shell(value, root);
    text += task.defaults.contains(name) ? cat(name, "=${", name, "-", word, "} ")
                                         : cat(name, "=", word, " ");
  }
  return text + replace_all(command, Task::root, root);
}

}  // namespace cordon::ecosystems::python
