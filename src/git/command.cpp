#include "git/command.hpp"

#include <unistd.h>

#include <set>

#include "base/host/environment.hpp"
#include "base/os/special_files.hpp"
#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"

namespace cordon::git {
namespace {

/// Cuts what comes in pieces into records.
class Records {
 public:
  Records(char separator, std::function<void(std::string_view)> visit)
      : separator_(separator), visit_(std::move(visit)) {}

  void operator()(std::string_view bytes) {
    for (auto end = bytes.find(separator_); end != std::string_view::npos;
         end = bytes.find(separator_)) {
      visit_(partial_.append(bytes.substr(0, end)));
      partial_.clear();
      bytes.remove_prefix(end + 1);
    }
    partial_ += bytes;
  }

 private:
  char separator_;
  std::function<void(std::string_view)> visit_;
  std::string partial_;
};

std::optional<Unlisted> unlisted_in(std::string_view line, const Repository& repository,
                                    const fs::path& folder) {
  constexpr std::string_view start = "warning: could not open directory '";
  if (!line.starts_with(start)) return std::nullopt;
  line.remove_prefix(start.size());
  const auto end = std::min(line.rfind("': "), line.size());
  const std::string cause(line.substr(std::min(end + 3, line.size())));
  if (cause == "No such file or directory") return std::nullopt;
  return Unlisted{(repository.work_tree / line.substr(0, end)).lexically_relative(folder), cause};
}

}  // namespace

host::Command command(const Repository& repository, const host::Argv& arguments,
                      const Environment& extra_env) {
  const auto program = host::find_program("git");
  if (!program) {
    throw Refusal(Code::start_failed, "the workspace is a git repository, but git is not on PATH",
                  "install git");
  }
  Environment env = host::all_variables();
  // Under a hook or `git bisect run`, these describe the caller's repository and not this one.
  std::erase_if(env, [](const auto& entry) {
    return entry.first.starts_with("GIT_") &&
           !is_one_of(entry.first, {"GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM",
                                    "GIT_EXEC_PATH"});
  });
  env["GIT_COMMON_DIR"] = stand_in_folder(repository);
  env["LC_ALL"] = "C";
  env["GIT_OPTIONAL_LOCKS"] = "0";
  env["GIT_NO_REPLACE_OBJECTS"] = "1";
  // A partial clone would fetch what it lacks, with whatever program its config names.
  env["GIT_NO_LAZY_FETCH"] = "1";
  env["GIT_ALLOW_PROTOCOL"] = "";
  for (const auto& [name, value] : extra_env) env[name] = value;

  // With both folders named, git neither searches nor refuses a tree of another owner.
  host::Command made{.argv = {*program, "--no-pager", cat("--git-dir=", repository.git_dir),
                              cat("--work-tree=", repository.work_tree), "-c",
                              "core.fsmonitor=", "-c", "core.hooksPath=/dev/null"},
                     .env = std::vector<std::string>(),
                     .cwd = repository.work_tree};
  append(made.argv, arguments);
  for (const auto& [name, value] : env) made.env->push_back(cat(name, '=', value));
  return made;
}

void for_each_record(const host::Command& command, const std::stop_token& stop,
                     const std::function<void(std::string_view)>& visit,
                     const std::function<void(std::string_view)>& on_err) {
  const auto done = host::capture(command, {.timeout = std::chrono::minutes(5),
                                            .stop = stop,
                                            .on_out = Records('\0', visit),
                                            .on_err = on_err});
  if (done.ok()) return;
  throw Refusal(Code::invalid_request,
                cat("workspace: git cannot read '", command.cwd,
                    "': ", done.status ? trim(done.err) : "no answer in 5 minutes"),
                "repair the repository");
}

std::string run(const host::Command& command, std::string_view input, const std::stop_token& stop) {
  const os::Fd file = os::memory_file(input);
  auto done = host::capture(command, {.timeout = std::chrono::minutes(10),
                                      .stop = stop,
                                      .max_out = SIZE_MAX / 2,
                                      .input = file.get()});
  if (done.ok()) return std::move(done.out);
  throw Refusal(Code::invalid_request,
                cat("git failed: ", done.status ? trim(done.err) : "no answer in 10 minutes"),
                "mend what it names, and try again");
}

std::vector<std::optional<std::string>> read_objects(const Repository& repository,
                                                     const std::vector<std::string>& names,
                                                     std::size_t limit,
                                                     const std::stop_token& stop) {
  std::vector<std::optional<std::string>> contents(names.size());
  if (names.empty()) return contents;
  const std::string sizes = run(command(repository, {"cat-file", "--batch-check=%(objectsize)"}),
                                join(names, "\n") + '\n', stop);
  std::vector<std::pair<std::size_t, std::size_t>> wanted;  // Which, and its size.
  std::string asked;
  std::size_t index = 0;
  for (const auto line : split(sizes, '\n')) {
    if (const auto size = to_number<std::size_t>(line); size && *size <= limit) {
      wanted.emplace_back(index, *size);
      asked += names.at(index) + '\n';
    }
    ++index;
  }
  if (wanted.empty()) return contents;
  const std::string all = run(command(repository, {"cat-file", "--batch="}), asked, stop);
  std::size_t at = 0;
  for (const auto& [which, size] : wanted) {
    contents[which] = all.substr(at + 1, size);
    at += size + 2;
  }
  return contents;
}

host::Argv filters_switched_off(const Repository& repository, const std::stop_token& stop) {
  std::set<std::string> filters;
  for_each_record(command(repository, {"config", "-z", "--name-only", "--list"}), stop,
                  [&](std::string_view key) {
                    if (key.starts_with("filter.")) filters.emplace(key.substr(0, key.rfind('.')));
                  });
  host::Argv options;
  for (const std::string& filter : filters) {
    if (contains(filter, "=")) {
      throw Refusal(Code::invalid_request, cat("git's ", quote(filter), " cannot be switched off"),
                    "give it a name without '=' in your git config");
    }
    for (const char* setting : {".clean=", ".smudge=", ".process=", ".required=false"})
      append(options, {"-c", filter + setting});
  }
  return options;
}

std::map<std::string, std::string> list_submodules(const Repository& repository,
                                                   const fs::path& folder,
                                                   const std::stop_token& stop) {
  host::Command list = command(repository, {"ls-files", "-z", "--stage"});
  list.cwd = folder;
  std::map<std::string, std::string> commits;
  for_each_record(list, stop, [&](std::string_view record) {
    if (record.starts_with("160000 "))
      commits.emplace(record.substr(record.find('\t') + 1), split(record, ' ').at(1));
  });
  return commits;
}

Refusal Unlisted::refusal() const {
  return {Code::invalid_request,
          cat("workspace: git cannot list ", quote(folder), ": ",
              cause.empty() ? "its path is too long" : cause),
          "have git ignore that folder, or leave it out with --hide"};
}

void list_files(const Repository& repository, const fs::path& folder, Listing listing,
                const std::stop_token& stop, const std::function<void(std::string_view)>& visit,
                const std::function<void(const Unlisted&)>& unlisted,
                const std::function<void(std::string_view)>& untracked) {
  // Git keeps a descriptor for each level. Where it runs out of them, it is started again.
  std::vector<std::string> starts{""};
  while (!starts.empty()) {
    const std::string start = std::move(starts.back());
    starts.pop_back();
    host::Argv arguments{"--literal-pathspecs", "ls-files", "-z", "-t"};
    if (listing != Listing::untracked && start.empty()) arguments.emplace_back("--cached");
    if (listing != Listing::tracked) append(arguments, {"--others", "--exclude-standard"});
    if (!start.empty()) append(arguments, {"--", start});
    host::Command listed = command(repository, arguments);
    listed.cwd = folder;

    std::string previous;
    const auto take = [&](std::string_view record) {
      std::string_view path = record.substr(2);
      if (untracked && record[0] == '?') return untracked(path);
      if (path.ends_with('/')) path.remove_suffix(1);
      if (path == previous) return;  // A file with a conflict is listed once for each side.
      previous = path;
      visit(path);
    };
    const Records warnings('\n', [&](std::string_view line) {
      const auto missed = unlisted_in(line, repository, folder);
      if (!missed) return;
      if (missed->cause == "Too many open files" && missed->folder.size() > start.size()) {
        starts.push_back(missed->folder);
      } else if (unlisted) {
        unlisted(*missed);
      } else if (!missed->is_closed()) {
        throw missed->refusal();
      }
    });
    for_each_record(listed, stop, take, warnings);
  }
}

std::string answer_of(const Repository& repository, const host::Argv& arguments,
                      const std::stop_token& stop) {
  const auto done = host::capture(command(repository, arguments), {.stop = stop});
  return done.ok() ? std::string(trim(done.out)) : "";
}

std::string tip_of(const Repository& repository, const std::string& ref,
                   const std::stop_token& stop) {
  return answer_of(repository, {"rev-parse", "--quiet", "--verify", ref}, stop);
}

OwnRepository::OwnRepository(std::stop_token stop) : stop_(std::move(stop)) {
  if (!host::find_program("git"))
    throw Refusal(Code::start_failed, "a patch is made by git, which is not on PATH",
                  "install git");
  fs::create_directories(folder_.get() / "tree");
  repository_ = make_empty(folder_.get() / "tree", folder_.get() / "git");
}

std::string OwnRepository::run(const host::Argv& arguments, int input,
                               const std::function<void(std::string_view)>& on_out,
                               int highest_status) const {
  if (input >= 0) ::lseek(input, 0, SEEK_SET);
  const Environment no_settings{{"GIT_CONFIG_GLOBAL", "/dev/null"},
                                {"GIT_CONFIG_NOSYSTEM", "1"},
                                {"GIT_ATTR_NOSYSTEM", "1"},
                                {"GIT_FLUSH", "0"},
                                {"HOME", folder_.get()},
                                {"XDG_CONFIG_HOME", folder_.get()}};
  auto done = host::capture(command(repository_, arguments, no_settings),
                            {.timeout = std::chrono::minutes(10),
                             .stop = stop_,
                             .max_out = SIZE_MAX / 2,
                             .input = input,
                             .on_out = on_out});
  if (done.status && *done.status <= highest_status) return std::move(done.out);
  throw std::runtime_error(cat("git failed: ", done.status ? trim(done.err) : "it took too long"));
}

}  // namespace cordon::git
