#include "verify/changes.hpp"

#include "git/command.hpp"
#include "host/files.hpp"
#include "project/load.hpp"
#include "project/not_run.hpp"
#include "text/strings.hpp"
#include "text/utf8.hpp"

namespace cordon::verification {
namespace {

namespace fs = std::filesystem;
using project::NotRun;

/// By path: 'A', 'D', or another letter for a modification.
std::map<std::string, char> differences(const git::Repository& repository,
                                        const fs::path& workspace, const std::string& commit,
                                        const std::stop_token& stop) {
  // `git diff` rewrites the index, so it gets a copy. The time matters to git, and is kept.
  const host::TemporaryPath index;
  if (const fs::path original = repository.git_dir / "index"; fs::is_regular_file(original)) {
    fs::copy_file(original, index.get());
    fs::last_write_time(index.get(), fs::last_write_time(original));
  }
  host::Argv arguments = git::filters_switched_off(repository, stop);
  append(arguments, {"-c", "core.splitIndex=false", "-c", "diff.autoRefreshIndex=true", "diff",
                     "--name-status", "-z", "--no-renames", "--no-ext-diff", "--no-textconv",
                     "--ignore-submodules=dirty", "--relative", commit, "--"});
  host::Command diff = git::command(repository, arguments, {{"GIT_INDEX_FILE", index.get()}});
  diff.cwd = workspace;

  std::map<std::string, char> found;
  char status = 0;
  git::for_each_record(diff, stop, [&](std::string_view record) {
    if (status != 0) found.emplace(record, status);
    status = status == 0 && !record.empty() ? record[0] : '\0';
  });
  git::list_files(repository, workspace, git::Listing::untracked, stop, [&](std::string_view path) {
    // One that is gone from the index but still on disk was there before.
    const auto [entry, is_new] = found.emplace(path, 'A');
    if (!is_new) entry->second = 'M';
  });
  return found;
}

/// Adds what is not committed in each submodule. Git would find that with the submodule's filters.
void add_submodules(std::map<std::string, char>& found, const git::Repository& repository,
                    const fs::path& folder, const std::string& prefix,
                    const std::vector<fs::path>& areas, const std::stop_token& stop) {
  for (const auto& [path, commit] : git::list_submodules(repository, folder, stop)) {
    const fs::path tree = folder / path;
    const bool is_below = host::real_path(tree) == tree;
    const auto submodule = is_below ? git::open_nested(tree, areas) : std::nullopt;
    if (!submodule) continue;
    const std::string place = child_path(prefix, path);
    for (const auto& [changed, status] : differences(*submodule, tree, "HEAD", stop))
      found.emplace(child_path(place, changed), status);
    add_submodules(found, *submodule, tree, place, areas, stop);
  }
}

std::string one_a_line(const char* name, const std::vector<std::string>& paths) {
  std::vector<std::string> lines;
  lines.reserve(paths.size());
  for (const std::string& path : paths) {
    lines.push_back(contains(path, "\n") ? cat('"', replace_all(path, "\n", "\\n"), '"') : path);
  }
  std::string value = join(lines, "\n");
  // A list that was cut short could let a check pass without looking at the change.
  if (value.size() > (127U << 10U)) {
    throw NotRun(Basis::config_error, cat("--base: ", paths.size(), " paths do not fit into ", name,
                                          " (127K); use a nearer base, or none"));
  }
  return value;
}

}  // namespace

Changes find_changes(const Policy& policy, const std::string& base, const std::stop_token& stop) {
  const git::Repository repository = project::require_repository(policy, "--base");
  const std::string commit = project::resolve_commit(repository, base, "--base", stop);
  const auto merge_base =
      host::capture(git::command(repository, {"merge-base", commit, "HEAD"}), {.stop = stop});
  if (!merge_base.ok()) {
    throw NotRun(Basis::config_error,
                 cat("--base: ", quote(base), " and HEAD have no common commit here; ",
                     project::fetch_advice(repository)));
  }
  Changes changes{.merge_base = std::string(trim(merge_base.out))};
  auto found = differences(repository, policy.workspace, changes.merge_base, stop);
  add_submodules(found, repository, policy.workspace, "",
                 {repository.work_tree, repository.common_dir}, stop);
  for (const auto& [path, status] : found) {
    auto& list = !is_test_path(path) ? changes.production_files
                 : status == 'A'     ? changes.added_tests
                 : status == 'D'     ? changes.deleted_tests
                                     : changes.modified_tests;
    list.push_back(path);
  }
  return changes;
}

Environment change_variables(const Changes& changes) {
  std::vector<std::string> tests = changes.added_tests;
  append(tests, changes.modified_tests);
  std::sort(tests.begin(), tests.end());
  Environment env;
  const auto set = [&env](const char* name, const auto& paths) {
    env[name] = one_a_line(name, paths);
  };
  set("CORDON_CHANGED_TEST_FILES", tests);
  set("CORDON_CHANGED_PRODUCTION_FILES", changes.production_files);
  return env;
}

}  // namespace cordon::verification
