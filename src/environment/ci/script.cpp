#include "environment/ci/script.hpp"

#include "base/text/utf8.hpp"
#include "environment/ci/docker.hpp"
#include "environment/ci/shells.hpp"
#include "policy/facts.hpp"

namespace cordon::environment::ci {
namespace {

using importers::is_known;
using Form = Statement::Form;
using Kind = Purpose::Kind;

constexpr std::size_t cost_of_a_call = 4000;  ///< In bytes that take as long to read.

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
      shells_.begin(step);
      if (run_.env.size() + shell_.env.size() > 1000)
        throw document::Invalid("a step has more than 1000 variables");
      has_downloaded_ = false;
      add_script(step, step.run, 0, 0);
    }
    return std::move(deeds_);
  }

 private:
  /// Also for the scripts and manifests that the last call has led to, and for the shell's copy.
  void spend(std::size_t more) {
    const std::size_t before = std::exchange(bytes_read_, files_.bytes_read());
    for (const auto& [name, value] : shell_.env) more += 100 + value.size();
    reading_.spend(cost_of_a_call + more + (bytes_read_ - before) / 4);
  }

  void add_script(const importers::Step& step, const std::string& script, std::size_t first_line,
                  int depth) {
    for (const Statement& written : ecosystems::read_statements(script)) {
      spend(20 * written.text.size());
      const std::size_t line = first_line + written.line;
      if (written.form == Form::subshell && depth < 5) {
        const Shells::Shell outer = shell_;
        add_script(step, written.text.substr(1, written.text.size() - 2), line, depth + 1);
        shell_ = outer;
        continue;
      }
      if (const auto body = body_for_a_file(written); body && depth < 5) {
        add_script(step, *body, line, depth + 1);
        continue;
      }
      const std::string text = shells_.expanded(written.text);
      reading_.spend(20 * text.size());
      for (const Statement& statement : ecosystems::read_statements(text)) {
        const Statement core = test_in(statement).value_or(statement);
        if (!shells_.sets_up(core))
          add_deed(step, core, written.text, cat(step.file, ":", step.line + line));
      }
    }
  }

  /// Of "if [ -f FILE ]; then BODY; fi", where the repository has that file.
  std::optional<std::string> body_for_a_file(const Statement& statement) const {
    const Words words = mapped(statement.first.words, &ShellWord::text);
    const std::string& text = statement.text;
    const auto start = text.find("then");
    if (words.size() != 5 || words[0] != "if" || !is_one_of(words[2], {"-f", "-e"}) ||
        start == std::string::npos || !text.ends_with("fi") ||
        contains_any(text, {"else", "elif", "&&", "||"}) ||
        !files_.below(shell_.folder).is_listed(project::path_from("", words[3])))
      return std::nullopt;
    return text.substr(start + 4, text.size() - start - 6);
  }

  /// The test alone, of a statement that only keeps its status or its output for later.
  std::optional<Statement> test_in(const Statement& statement) {
    const std::string& text = statement.text;
    std::vector<ShellWord> words = statement.first.words;
    const bool is_negated = text.starts_with("if ! ") && contains(text, "exit") &&
                            is_one_of(statement.first.ending, {";", "\n"});
    const std::string_view rest = trim(std::string_view(text).substr(
        std::min(text.size(), statement.first.end - statement.first.begin)));
    const bool is_handled =
        statement.first.ending == "||" && !contains_any(rest, {"test", "true", "|| :"});
    const bool is_copied = rest.starts_with("| tee ") && !contains_any(rest.substr(1), {"|", ";"});
    const bool is_reported =
        statement.form == Form::simple && contains(statement.first.redirections, "GITHUB_");
    const bool is_awaited =
        rest == "&" && !contains_any(lowercase(text), {"serve", "mock", "daemon"});
    if (!is_negated && !is_handled && !is_copied && !is_reported && !is_awaited)
      return std::nullopt;
    if (is_negated) words.erase(words.begin(), words.begin() + 2);
    const std::string plain = join(mapped(words, &ShellWord::written), " ");
    const auto calls = ecosystems::find_calls(plain, shell_.folder);
    if (calls.size() != 1 || purpose_of(files_, calls[0]).purpose.kind != Kind::tests)
      return std::nullopt;
    return ecosystems::read_statements(plain).at(0);
  }

  Reasoned of_compound(const Statement& statement, const std::string& source) {
    Reasoned made{{.kind = Kind::nothing}};
    bool prepares = false;
    bool has_an_obstacle = false;
    for (const Call& call : ecosystems::find_calls(statement.text, shell_.folder)) {
      spend(0);
      if (add_services(run_, reading_, call, shell_.env, source) ||
          is_one_of(call.program(), {"[", "[[", "test", "fi", "done", "esac", "}", "exit", "for",
                                     "case", "while", "until", "tee", "grep", "sort", "break"}))
        continue;
      const Reasoned one = purpose_of(files_, call);
      append(made.calls, one.calls);
      if (!call.is_conditional || one.purpose.kind == Kind::tests)
        made.purpose.wishes.add(one.purpose.wishes);
      prepares = prepares || one.purpose.kind == Kind::unknown;
      has_an_obstacle =
          has_an_obstacle || one.purpose.kind == Kind::downloads ||
          one.purpose.kind == Kind::installs ||
          (one.purpose.kind == Kind::tests && (one.purpose.is_usual || one.purpose.needs_instead));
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
    if (call.words.empty() || add_services(run_, reading_, call, shell_.env, deed.command.source))
      return void(deed.purpose.kind = Kind::nothing);
    const std::string top = cat(policy::inside::workspace, "/");
    const bool is_moved = shell_.folder.empty() && call.words[0].starts_with(top);
    if (is_moved) call.words[0].replace(0, top.size(), "./");
    static_cast<Reasoned&>(deed) = purpose_of(files_, call);
    Purpose& purpose = deed.purpose;
    if (!purpose.folder.empty()) deed.command.in = deed.calls.back().folder;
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
      // A config's command stops at a failure only if it has several lines.
      if (deed.purpose.kind >= Kind::builds && contains(tidy, ";") && !contains(tidy, "\n") &&
          !statement.has_a_pipe)
        deed.command.run.insert(0, "set -e; ");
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
      shells_.lasting.push_back(cat("(cd ", folder, " && ", deed.command.run, ")"));
      has_a_server_ = true;
      return;
    }
    if (kind == Kind::nothing) return;
    Words lines = shells_.lasting;
    append(lines, shell_.state);
    deed.has_state = !shell_.state.empty();
    if (deed.has_state) deed.command.in = shell_.folder_of_state;
    if (!lines.empty()) deed.compile.clear();
    lines.push_back(deed.command.run);
    deed.command.run = for_sh(join(lines, "\n"), statement.has_a_pipe);
    reading_.spend(20 * deed.command.run.size());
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
    if (deed.purpose.may_matter)
      stop("its tools may be absent, and its output is mostly committed", true);
    if (kind == Kind::checks) stop("it is no test, and builds none", false);
    if (kind == Kind::tests && contains_any(text, {"--changed", "--onlyChanged", "affected", "...[",
                                                   "--since", "--testmon"}))
      stop("it tests only what changed since another commit", true);
    if (kind == Kind::installs) stop("the layers stand for it", false);
    if (contains_any(text, {"/etc/apt", "keyrings", "apt-key", "/etc/hosts"}))
      stop("a repository cannot change the system", false);
    if (step.may_fail || text.ends_with("|| true") || text.ends_with("|| :"))
      stop("CI goes on if it fails", false);
    if (kind == Kind::downloads) stop("it needs the network", true);
    if (contains(text, importers::secret) || (deed.needs_a_secret && kind < Kind::builds))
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
  Shells shells_{run_.env, files_};
  Shells::Shell& shell_ = shells_.now;
  std::size_t bytes_read_ = files_.bytes_read();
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
