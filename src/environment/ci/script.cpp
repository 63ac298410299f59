#include "environment/ci/script.hpp"

#include "base/model/variables.hpp"
#include "base/text/utf8.hpp"
#include "ecosystems/shell.hpp"
#include "importers/containers.hpp"
#include "policy/facts.hpp"

namespace cordon::environment::ci {
namespace {

using ecosystems::ShellWord;
using ecosystems::Statement;
using importers::is_known;
using importers::unknown;
using Form = Statement::Form;
using Kind = Purpose::Kind;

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

/// /bin/sh has none of these, and would lose the status of a pipe's first part.
std::string for_sh(const std::string& script, bool has_a_pipe) {
  if (!has_a_pipe &&
      !contains_any(script, {"[[", "<(", "source ", "=(", "[@]", "&>", "<<<", "pushd ", "function ",
                             "$'", "shopt ", "echo -e", " == "}))
    return script;
  return "bash -c " + shell_word("set -eo pipefail; " + script);
}

class ScriptReader {
 public:
  ScriptReader(importers::Run& run, importers::Reading& reading, const project::Files& files)
      : run_(run), reading_(reading), files_(files) {}

  std::vector<Deed> read() {
    for (const importers::Step& step : run_.steps) {
      if (step.left_out) {
        deeds_.push_back({{{.kind = Kind::downloads}},
                          {.source = step.left_out->source},
                          "",
                          step.left_out->what,
                          step.left_out->why,
                          step.left_out->may_matter});
        deeds_.back().purpose.name = cat(step.left_out->what, " ", step.inputs);
        continue;
      }
      if (!step.goes_on) {
        shell_ = {.folder = step.in, .env = step.env};
        shell_.env.insert(later_env_.begin(), later_env_.end());
      }
      has_downloaded_ = false;
      add_script(step, step.run, 0, 0);
    }
    return std::move(deeds_);
  }

 private:
  struct Shell {
    std::string folder;
    Environment env;
    Environment unexported;
    Words folders;  ///< Of pushd.
    Words state;    ///< Statements that every later command must start with.
    std::string folder_of_state;
  };

  std::optional<std::string> value_of(const std::string& name) const {
    for (const Environment* env : {&shell_.unexported, &shell_.env, &std::as_const(run_.env)}) {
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

  /// Puts in the variables whose values mean the same with and without quotes around them.
  std::string expanded(std::string_view text) const {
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

  void add_script(const importers::Step& step, const std::string& script, std::size_t first_line,
                  int depth) {
    for (const Statement& written : ecosystems::read_statements(script)) {
      reading_.spend(10'000 + 100 * written.text.size());
      const std::size_t line = first_line + written.line;
      if (written.form == Form::subshell && depth < 5) {
        const Shell outer = shell_;
        add_script(step, written.text.substr(1, written.text.size() - 2), line, depth + 1);
        shell_ = outer;
        continue;
      }
      const std::string text = expanded(written.text);
      reading_.spend(100 * text.size());
      for (const Statement& statement : ecosystems::read_statements(text)) {
        if (!sets_up(statement))
          add_deed(step, statement, written.text, cat(step.file, ":", step.line + line));
      }
    }
  }

  void add_state(const std::string& text) {
    if (shell_.state.empty()) shell_.folder_of_state = shell_.folder;
    if (is_known(text)) shell_.state.push_back(text);
  }

  void change_folder(const Statement& statement) {
    const std::vector<ShellWord>& words = statement.first.words;
    if (!shell_.state.empty()) add_state(statement.text);
    if (words[0].text == "popd" || (words.size() == 2 && words[1].text == "-")) {
      shell_.folder = shell_.folders.empty() ? unknown : shell_.folders.back();
      if (!shell_.folders.empty()) shell_.folders.pop_back();
      return;
    }
    shell_.folders.push_back(shell_.folder);
    const std::string top = policy::inside::workspace;
    const std::string whole = project::path_from(child_path(top, shell_.folder), words.back().text);
    const bool is_inside =
        words.size() == 2 && is_a_literal(words[1]) && is_known(whole) && is_within(whole, top);
    shell_.folder =
        is_inside ? whole.substr(std::min(top.size() + 1, whole.size())) : std::string(unknown);
  }

  void assign(const Statement& statement, bool exports) {
    for (const ShellWord& word : statement.first.words) {
      if (!word.is_an_assignment()) continue;
      const auto equals = word.text.find('=');
      const std::string name = word.text.substr(0, equals);
      const bool is_exported = exports || shell_.env.contains(name) || run_.env.contains(name);
      shell_.unexported.erase(name);
      const bool is_open =
          !is_known(word.text) || contains_any(word.written, {"curl ", "wget ", "gh ", "docker "});
      if (is_open || is_a_literal(word)) {
        const std::string value = is_open ? std::string(unknown) : word.text.substr(equals + 1);
        (is_exported ? shell_.env : shell_.unexported)[name] = value;
        if (!is_exported && value.find_first_of("$`'\"\\;&|<>()*?#") != std::string::npos)
          add_state(word.written);
      } else {
        add_state(cat(is_exported ? "export " : "", word.written));
        shell_.unexported[name] = "$";  // Its name stays in the commands.
      }
    }
  }

  /// A script hands these to the later steps by a line in a file.
  void hand_on(const Statement& statement) {
    const std::vector<ShellWord>& words = statement.first.words;
    if (statement.form != Form::simple || words.size() != 2) return;
    if (contains(statement.first.redirections, "GITHUB_ENV") && words[1].is_an_assignment()) {
      const auto equals = words[1].text.find('=');
      later_env_[words[1].text.substr(0, equals)] =
          is_a_literal(words[1]) ? words[1].text.substr(equals + 1) : std::string(unknown);
    }
    if (contains(statement.first.redirections, "GITHUB_PATH") && is_a_literal(words[1]) &&
        is_within(words[1].text, policy::inside::workspace) && is_known(words[1].text) &&
        !contains(words[1].text, "env/bin"))
      lasting_.push_back(cat("PATH=", shell_word(words[1].text), ":$PATH"));
  }

  /// Returns whether the statement only changes the shell.
  bool sets_up(const Statement& statement) {
    const std::vector<ShellWord>& words = statement.first.words;
    if (contains_any(statement.text, {"GITHUB_ENV", "GITHUB_PATH", "GITHUB_OUTPUT"}) ||
        (contains(statement.text, "GITHUB_STEP_SUMMARY") && !statement.has_a_pipe))
      return hand_on(statement), true;
    if (words.empty()) return statement.form == Form::simple;
    const std::string& first = words[0].text;
    if (is_one_of(first, {"source", "."})) {
      // The layers are active already, and so are the tools.
      const bool is_the_projects =
          words.size() > 1 &&
          files_.below(shell_.folder).is_listed(project::path_from("", words[1].text));
      if (is_the_projects) add_state(statement.text);
      return true;
    }
    if (statement.form == Form::compound && statement.first.ending == "(" && words.size() == 1 &&
        statement.first.redirections.empty())
      return add_state(statement.text), true;  // An array, or a function.
    if (statement.form != Form::simple) return false;
    if (is_one_of(first, {"cd", "pushd", "popd"})) return change_folder(statement), true;
    if (first == "export" ||
        all_of(words, [](const ShellWord& word) { return word.is_an_assignment(); }))
      return assign(statement, first == "export"), true;
    if (first == "unset" && words.size() == 2) shell_.env.erase(words[1].text);
    if (first == "umask") add_state(statement.text);
    return is_one_of(first, {"set", "unset", "umask", "ulimit", "shopt", "trap", "deactivate",
                             "exit", "wait", "kill"});
  }

  /// Returns whether the call is one of compose's that starts or stops services.
  bool starts_services(const Call& call, const std::string& source) {
    Words words = without_wrappers(call.words);
    if (words.size() > 1 && is_one_of(words[0], {"docker", "podman"}) && words[1] == "run" &&
        any_of(words, [](auto& word) {
          return is_one_of(word, {"-d", "--detach", "-dt", "-itd", "-dit"});
        })) {
      const Words rest = ecosystems::after_options(
          words, 2,
          {"-p", "--publish", "-e", "--env", "--name", "-v", "--volume", "--network",
           "--health-cmd", "--health-interval", "--health-timeout", "--health-retries", "--tmpfs",
           "--entrypoint"});
      if (rest.empty()) return false;
      const std::string name = Call{.words = words}.value_of("--name");
      importers::Container one{
          .name =
              name.empty() ? std::string(base_name(rest[0].substr(0, rest[0].find(':')))) : name,
          .image = rest[0],
          .source = source,
          .command = Words(rest.begin() + 1, rest.end())};
      one.take_options(text_of({words.begin(), words.end() - std::ssize(rest)}));
      return importers::add_service(run_, one), true;
    }
    if (words.size() > 1 && words[1] == "compose") words.erase(words.begin());
    if (words.empty() || !words[0].ends_with("compose")) return false;
    const Words rest =
        ecosystems::plain_arguments(words, 1,
                                    {"-f", "--file", "-p", "--project-name", "--profile",
                                     "--env-file", "--wait-timeout", "-t", "--timeout", "--pull"});
    if (!rest.empty() && rest[0] == "up") {
      Environment env = shell_.env;
      env.insert(run_.env.begin(), run_.env.end());
      importers::add_compose_services(run_, reading_, call.folder,
                                      ecosystems::values_of(words, {"-f", "--file"}),
                                      {rest.begin() + 1, rest.end()}, env);
    }
    return !rest.empty() && is_one_of(rest[0], {"up", "down", "logs", "ps", "pull", "stop"});
  }

  Reasoned of_compound(const Statement& statement, const std::string& source) {
    Reasoned made{{.kind = Kind::nothing}};
    bool prepares = false;
    bool has_an_obstacle = false;
    for (const Call& call : ecosystems::find_calls(statement.text, shell_.folder)) {
      reading_.spend(10'000);
      if (starts_services(call, source) ||
          is_one_of(call.program(), {"[", "[[", "test", "fi", "done", "esac", "}", "exit", "for",
                                     "case", "while", "until", "tee", "grep", "sort", "break"}))
        continue;
      const Reasoned one = purpose_of(files_, call);
      append(made.calls, one.calls);
      if (!call.is_conditional || one.purpose.kind == Kind::tests)
        made.purpose.wishes.add(one.purpose.wishes);
      prepares = prepares || one.purpose.kind == Kind::unknown;
      has_an_obstacle = has_an_obstacle || one.purpose.kind == Kind::downloads ||
                        one.purpose.kind == Kind::installs ||
                        (one.purpose.kind == Kind::tests && one.purpose.is_usual);
      if (one.purpose.kind > made.purpose.kind) made.purpose.name = one.purpose.name;
      made.purpose.kind = std::max(made.purpose.kind, one.purpose.kind);
      made.purpose.needs_browser = made.purpose.needs_browser || one.purpose.needs_browser;
    }
    // Such a choice is mostly among the machines and versions of a matrix.
    const bool chooses =
        (statement.text.starts_with("if ") || statement.text.starts_with("case ")) &&
        any_of(made.calls, [](const Call& call) {
          return any_of(ecosystems::all(), [&](const ecosystems::Ecosystem* one) {
            return one->recipe != nullptr && one->owns(call);
          });
        });
    made.purpose.is_usual = has_an_obstacle || chooses;
    if (chooses && made.purpose.kind < Kind::builds) return {{.kind = Kind::nothing}};
    if (made.purpose.kind == Kind::builds && has_an_obstacle) made.purpose.kind = Kind::downloads;
    if (made.purpose.kind == Kind::nothing && (prepares || statement.first.has_a_document))
      made.purpose.kind = Kind::unknown;
    return made;
  }

  /// Sets the deed's purpose, and its command without the shell's state.
  void read_simple(Deed& deed, const Statement& statement) {
    Call call{.folder = shell_.folder, .is_vital = true};
    std::string before;
    for (const ShellWord& word : statement.first.words) {
      if (call.words.empty() && word.is_an_assignment()) {
        before += word.written + ' ';
      } else {
        call.words.push_back(is_a_literal(word) ? word.text
                                                : cat(ecosystems::as_written, word.written));
      }
    }
    if (call.words.empty() || starts_services(call, deed.command.source))
      return void(deed.purpose.kind = Kind::nothing);
    const std::string top = cat(policy::inside::workspace, "/");
    const bool is_moved = shell_.folder.empty() && call.words[0].starts_with(top);
    if (is_moved) call.words[0].replace(0, top.size(), "./");
    static_cast<Reasoned&>(deed) = purpose_of(files_, call);
    Purpose& purpose = deed.purpose;
    const std::string& after = statement.first.redirections;
    if (purpose.kind == Kind::nothing && is_one_of(call.program(), {"echo", "printf", "cat"}) &&
        contains(after, ">") && !contains_any(after, {"&", "/dev/"}))
      purpose.kind = Kind::unknown;
    const Words inner = without_wrappers(call.words);
    if (inner.size() < call.words.size())
      before += text_of({call.words.begin(), call.words.end() - std::ssize(inner)}) + ' ';
    if (purpose.instead.empty() && is_moved) purpose.instead = inner;
    if ((!purpose.instead.empty() && purpose.instead != inner) || is_moved)
      deed.command.run = before + text_of(purpose.instead) + after;
    if (!purpose.compile.empty()) deed.compile = before + text_of(purpose.compile);
  }

  void add_deed(const importers::Step& step, const Statement& statement, const std::string& written,
                const std::string& source) {
    const std::string tidy = statement.form == Form::simple
                                 ? join(mapped(statement.first.words, &ShellWord::written), " ") +
                                       statement.first.redirections
                                 : statement.text;
    Deed deed{.command = {tidy, shell_.folder, shell_.env, source}, .written = written};
    if (statement.form == Form::simple) {
      read_simple(deed, statement);
    } else {
      static_cast<Reasoned&>(deed) = of_compound(statement, source);
    }
    const Kind kind = deed.purpose.kind;
    const bool waits = has_a_server_ &&
                       is_one_of(statement.first.words.empty() ? "" : statement.first.words[0].text,
                                 {"sleep", "until", "while"});
    if (kind == Kind::nothing && !waits) return;
    deed.command.env.merge(Environment(deed.purpose.env));
    deed.needs_a_secret =
        any_of(step.env, [](const auto& one) { return contains(one.second, importers::secret); });
    find_obstacle(deed, step, statement);
    has_downloaded_ = has_downloaded_ || (kind == Kind::downloads && deed.may_matter);
    // What a command leaves running ends with it, so each later one starts the server anew.
    const bool starts_one = statement.form == Form::background;
    if (deed.obstacle.empty() &&
        (starts_one || waits || (has_a_server_ && kind == Kind::unknown))) {
      const std::string folder = shell_word(child_path(policy::inside::workspace, shell_.folder));
      lasting_.push_back(cat("(cd ", folder, " && ", deed.command.run, ")"));
      has_a_server_ = true;
      return;
    }
    if (kind == Kind::nothing) return;
    Words lines = lasting_;
    append(lines, shell_.state);
    deed.has_state = !shell_.state.empty();
    if (deed.has_state) deed.command.in = shell_.folder_of_state;
    if (!lines.empty()) deed.compile.clear();
    lines.push_back(deed.command.run);
    deed.command.run = for_sh(join(lines, "\n"), statement.has_a_pipe);
    reading_.spend(100 * deed.command.run.size());
    deeds_.push_back(std::move(deed));
  }

  void find_obstacle(Deed& deed, const importers::Step& step, const Statement& statement) const {
    const Kind kind = deed.purpose.kind;
    const std::string& text = statement.text;
    const auto stop = [&](const char* why, bool may_matter) {
      if (!deed.obstacle.empty()) return;
      deed.obstacle = why;
      deed.may_matter = may_matter;
    };
    if (kind == Kind::checks) stop("it is no test, and builds none", false);
    if (kind == Kind::installs) stop("the layers stand for it", false);
    if (contains_any(text, {"/etc/apt", "keyrings", "apt-key", "/etc/hosts"}))
      stop("a repository cannot change the system", false);
    if (step.may_fail || text.ends_with("|| true") || text.ends_with("|| :"))
      stop("CI goes on if it fails", false);
    if (kind == Kind::downloads) stop("it needs the network", true);
    if (contains(text, importers::secret) || (deed.needs_a_secret && kind != Kind::tests))
      stop("it needs a secret", true);
    if (!is_known(deed.command.run + shell_.folder))
      stop("it needs a value or a folder that only CI has", true);
    if (text.starts_with("sudo ") || contains(text, " sudo ")) stop("it needs root", true);
    if (has_downloaded_ && kind != Kind::tests) stop("it follows a download", true);
    if (contains_any(text, {"=gcc-", "=g++-", "=clang-", "=clang++-"}))
      stop("it names a compiler of Ubuntu's", true);
  }

  importers::Run& run_;
  importers::Reading& reading_;
  const project::Files& files_;
  Shell shell_;
  Environment later_env_;
  Words lasting_;  ///< As Shell::state, for all later steps.
  bool has_a_server_ = false;
  bool has_downloaded_ = false;  ///< In this step.
  std::vector<Deed> deeds_;
};

}  // namespace

std::vector<Deed> read_deeds(importers::Run& run, importers::Reading& reading,
                             const project::Files& files) {
  return ScriptReader(run, reading, files).read();
}

}  // namespace cordon::environment::ci
