#include "verify/changes.hpp"

#include <fnmatch.h>

#include "base/host/files.hpp"
#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"
#include "ecosystems/test_settings.hpp"
#include "git/command.hpp"
#include "git/ignore.hpp"
#include "git/lfs.hpp"
#include "policy/facts.hpp"
#include "preflight/steps.hpp"
#include "project/files.hpp"
#include "project/load.hpp"
#include "project/not_run.hpp"
#include "workspace/workspace.hpp"

namespace cordon::verification {
namespace {

namespace fs = std::filesystem;
using project::NotRun;

/// By path: 'A', 'D', 'R' for where a test was before it moved, or another letter for a
/// modification.
std::map<std::string, char> differences(const git::Repository& repository,
                                        const fs::path& workspace, const std::string& commit,
                                        const std::vector<std::string>& trusted,
                                        const std::stop_token& stop) {
  // `git diff` rewrites the index, so it gets a copy. The time matters to git, and is kept.
  const host::TemporaryPath index;
  if (const fs::path original = repository.git_dir / "index"; fs::is_regular_file(original)) {
    fs::copy_file(original, index.get());
    fs::last_write_time(index.get(), fs::last_write_time(original));
  }
  host::Argv arguments = git::filters_switched_off(repository, stop);
  append(arguments, {"-c", "core.splitIndex=false", "-c", "diff.autoRefreshIndex=true", "diff",
                     "--raw", "--no-abbrev", "-z", "--find-renames", "--no-ext-diff",
                     "--no-textconv", "--ignore-submodules=dirty", "--relative", commit, "--"});
  host::Command diff = git::command(repository, arguments, {{"GIT_INDEX_FILE", index.get()}});
  diff.cwd = workspace;

  std::map<std::string, char> found;
  std::vector<std::string> edited;  // With the same mode, and with their old objects.
  std::vector<std::string> objects;
  std::string header;
  std::string old_path;
  git::for_each_record(diff, stop, [&](std::string_view record) {
    if (header.empty()) return void(header = record);
    const auto fields = split(header, ' ');  // :MODE MODE OBJECT OBJECT STATUS
    const bool has_moved = fields.at(4)[0] == 'R';
    if (has_moved && old_path.empty()) return void(old_path = record);
    if (has_moved) found.emplace(std::exchange(old_path, {}), is_test_path(record) ? 'R' : 'D');
    found.emplace(record, has_moved ? 'A' : fields[4][0]);
    if (fields[4] == "M" && fields[0].substr(1) == fields[1] && fields[1].starts_with("100")) {
      edited.emplace_back(record);
      objects.emplace_back(fields[2]);
    }
    header.clear();
  });
  // Without its filter, git takes any file of LFS that it has to read for a changed one.
  const auto pointers = git::read_objects(repository, objects, git::largest_pointer, stop);
  for (std::size_t i = 0; i < edited.size(); ++i) {
    if (git::points_to(pointers[i].value_or(""), workspace / edited[i])) found.erase(edited[i]);
  }
  git::list_trusted_files(repository, workspace, git::Listing::untracked, trusted, stop,
                          [&](std::string_view path) {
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
    for (const auto& [changed, status] : differences(*submodule, tree, "HEAD", {}, stop))
      found.emplace(child_path(place, changed), status);
    add_submodules(found, *submodule, tree, place, areas, stop);
  }
}

std::string one_a_line(const std::vector<std::string>& paths) {
  std::string text;
  for (const std::string& path : paths)
    text += cat(contains(path, "\n") ? cat('"', replace_all(path, "\n", "\\n"), '"') : path, '\n');
  return text;
}

std::string variable_for_file(const std::string& variable) {
  return replace_all(variable, "_FILES", "_LIST");
}

struct Habit {
  std::string_view extensions;
  std::string_view stems;  ///< Patterns for the name without its extension.
};

constexpr Habit habits[] = {
    {"py", "test_* *_test test tests conftest"},
    {"go", "*_test"},
    {"js jsx mjs cjs ts tsx mts cts", "*.test *.spec *_test *-test *.cy *.e2e test tests test-*"},
    {"rb", "*_spec *_test test_*"},
    {"java kt scala groovy", "*Test *Tests *TestCase *[a-z0-9]IT *Spec *Suite Test[A-Z]*"},
    {"cs fs php", "*Test *Tests"},
    {"bats t", "*"},
    {"sh", "test_* test-* *_test *-test"},
    {"rs", "tests *_test *_tests test_*"},
    {"c cc cpp cxx h hh hpp",
     "*_test *_tests *_unittest *-test *.test test_* *Test *Tests test tests"},
};

}  // namespace

bool is_test_path(std::string_view path) {
  const std::string_view name = base_name(path);
  for (const auto folder : split(path.substr(0, path.size() - name.size()), '/')) {
    if (is_one_of(folder, {"test", "tests", "__tests__", "__snapshots__", "spec", "testdata",
                           "unittests", "androidTest", "integrationTest", "Tests", "__test__",
                           "__mocks__", "__fixtures__"}) ||
        folder.ends_with(".Tests")) {
      return true;
    }
  }
  const auto dot = name.rfind('.');
  if (dot == std::string_view::npos) return false;
  const std::string stem(name.substr(0, dot));
  for (const Habit& habit : habits) {
    const auto extensions = split(habit.extensions, ' ');
    if (!has_item(extensions, name.substr(dot + 1))) continue;
    for (const auto pattern : split(habit.stems, ' ')) {
      if (::fnmatch(std::string(pattern).c_str(), stem.c_str(), 0) == 0) return true;
    }
  }
  return false;
}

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
  auto found =
      differences(repository, policy.workspace, changes.merge_base, policy.trusted_refs, stop);
  add_submodules(found, repository, policy.workspace, "",
                 {repository.work_tree, repository.common_dir}, stop);
  for (const auto& [path, status] : found) {
    auto& list = !is_test_path(path) ? changes.production_files
                 : status == 'A'     ? changes.added_tests
                 : status == 'D'     ? changes.deleted_tests
                 : status == 'R'     ? changes.moved_tests
                                     : changes.modified_tests;
    list.push_back(path);
  }
  return changes;
}

bool has_changes(const Policy& policy, const std::stop_token& stop) {
  Changes changes = find_changes(policy, "HEAD", stop);
  for (const char* name : workspace::config_names) std::erase(changes.production_files, name);
  return !paths_of(changes).empty();
}

std::vector<std::string> paths_of(const Changes& changes) {
  std::vector<std::string> all = changes.production_files;
  for (const auto* list : {&changes.added_tests, &changes.modified_tests, &changes.deleted_tests,
                           &changes.moved_tests})
    append(all, *list);
  std::sort(all.begin(), all.end());
  return all;
}

void add_changes(Changes& to, const std::vector<changes::Change>& more) {
  using Kind = changes::FileState::Kind;
  for (const changes::Change& change : more) {
    const bool was_added = std::erase(to.added_tests, change.path) > 0;
    for (auto* list : {&to.modified_tests, &to.deleted_tests, &to.production_files})
      std::erase(*list, change.path);
    const bool is_deleted = change.after.kind == Kind::none;
    if (was_added && is_deleted) continue;
    const auto has_its_content = [&](const changes::Change& other) {
      return other.before.kind == Kind::none && other.after == change.before &&
             is_test_path(other.path);
    };
    auto& list = !is_test_path(change.path) ? to.production_files
                 : is_deleted ? (any_of(more, has_its_content) ? to.moved_tests : to.deleted_tests)
                 : was_added || change.before.kind == Kind::none ? to.added_tests
                                                                 : to.modified_tests;
    list.insert(std::upper_bound(list.begin(), list.end(), change.path), change.path);
  }
}

std::vector<std::string> runner_files(const Changes& changes,
                                      const std::vector<project::Command>& commands,
                                      const std::function<std::string(const std::string&)>& before,
                                      const project::Files& after) {
  std::set<std::string> scripts(workspace::config_names.begin(), workspace::config_names.end());
  for (const preflight::Step& step : preflight::read_steps(commands, after)) {
    for (const ecosystems::Call& call : step.calls()) {
      scripts.insert(project::path_from(call.folder, call.program()));
      const bool interprets = call.name().starts_with("python") ||
                              is_one_of(call.name(), {"sh", "bash", "dash", ".", "source", "node",
                                                      "ruby", "php", "perl"});
      if (interprets && !call.operands().empty() && !is_test_path(call.operands()[0]))
        scripts.insert(project::path_from(call.folder, call.operands()[0]));
    }
  }
  std::vector<std::string> found = paths_of(changes);
  std::erase_if(found, [&](const std::string& path) {
    return !scripts.contains(path) && (!ecosystems::may_hold_test_settings(path) ||
                                       ecosystems::test_settings_in(path, before(path)) ==
                                           ecosystems::test_settings_in(path, after.text(path)));
  });
  return found;
}

ChangeLists change_lists(const Changes& changes) {
  constexpr std::size_t longest_variable = 127U << 10U;
  std::vector<std::string> tests = changes.added_tests;
  append(tests, changes.modified_tests);
  std::sort(tests.begin(), tests.end());
  ChangeLists lists;
  const auto add = [&](const std::string& variable, const char* name, const std::string& text) {
    const std::string file = text.empty() ? "/dev/null" : child_path(policy::inside::home, name);
    lists.env[variable_for_file(variable)] = file;
    if (!text.empty()) lists.files[file] = text;
    if (text.size() > longest_variable) return lists.too_long.push_back(variable);
    lists.env[variable] = text.substr(0, text.rfind('\n'));
  };
  add("CORDON_CHANGED_TEST_FILES", ".changed-tests", one_a_line(tests));
  add("CORDON_CHANGED_PRODUCTION_FILES", ".changed-production",
      one_a_line(changes.production_files));
  return lists;
}

void refuse_readers_of(const std::vector<std::string>& too_long, const Policy& policy,
                       const project::Config& config) {
  if (too_long.empty()) return;
  const auto check = [&](const std::string& reader, const std::string& text) {
    for (const std::string& variable : too_long) {
      if (!contains(text, variable) || contains(text, variable_for_file(variable))) continue;
      throw NotRun(
          Basis::config_error,
          cat("--base: the paths do not fit into ", variable, " (127K), which ", quote(reader),
              " reads; have it read the file that ", variable_for_file(variable), " names"));
    }
  };
  for (const project::Profile& profile : config.profiles) {
    for (const project::Command& command : profile.steps()) check(command.run, command.run);
  }
  const auto files = project::Files::of(policy);
  for (const std::string& path : files.list()) {
    std::error_code absent;
    const bool is_prose = is_one_of(fs::path(path).extension().native(), {".md", ".rst", ".txt"});
    if (!is_prose && !base_name(path).starts_with(".cordon.") &&
        fs::file_size(files.root() / path, absent) < (1U << 20U))
      check(path, files.text(path));
  }
}

}  // namespace cordon::verification
