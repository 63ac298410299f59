#include "git/command.hpp"

#include <set>

#include "git/stand_in.hpp"
#include "host/environment.hpp"
#include "model/refusal.hpp"
#include "text/strings.hpp"
#include "text/utf8.hpp"

namespace cordon::git {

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
                     const std::function<void(std::string_view)>& visit) {
  std::string partial;
  const auto take = [&](std::string_view bytes) {
    for (auto end = bytes.find('\0'); end != std::string_view::npos; end = bytes.find('\0')) {
      visit(partial.append(bytes.substr(0, end)));
      partial.clear();
      bytes.remove_prefix(end + 1);
    }
    partial += bytes;
  };
  const auto done =
      host::capture(command, {.timeout = std::chrono::minutes(5), .stop = stop, .on_out = take});
  if (done.ok()) return;
  throw Refusal(Code::invalid_request,
                cat("workspace: git cannot read '", command.cwd,
                    "': ", done.status ? trim(done.err) : "no answer in 5 minutes"),
                "repair the repository");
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

void list_files(const Repository& repository, const fs::path& folder, Listing listing,
                const std::stop_token& stop, const std::function<void(std::string_view)>& visit) {
  host::Argv arguments{"ls-files", "-z"};
  if (listing != Listing::untracked) arguments.emplace_back("--cached");
  if (listing != Listing::tracked) append(arguments, {"--others", "--exclude-standard"});
  host::Command listed = command(repository, arguments);
  listed.cwd = folder;
  std::string previous;
  for_each_record(listed, stop, [&](std::string_view path) {
    if (path.ends_with('/')) path.remove_suffix(1);
    if (path == previous) return;  // A file with a conflict is listed once for each side.
    previous = path;
    visit(path);
  });
}

}  // namespace cordon::git
