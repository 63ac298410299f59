#include "verify/review/trees.hpp"

#include "ecosystems/test_settings.hpp"
#include "environment/resolve.hpp"
#include "git/command.hpp"
#include "project/load.hpp"
#include "verify/changed_tree.hpp"
#include "verify/changes.hpp"
#include "verify/jobs.hpp"
#include "workspace/workspace.hpp"

namespace cordon::verification {
namespace {

/// The tip of the branch that the commit has left, or empty.
std::string branch_before(const git::Repository& repository, const std::string& commit,
                          const std::stop_token& stop) {
  bool is_first = true;
  for (const char* ref : {"HEAD", "refs/remotes/origin/HEAD", "refs/heads/main",
                          "refs/heads/master", "refs/remotes/origin/main",
                          "refs/remotes/origin/master", "refs/heads/develop", "refs/heads/trunk"}) {
    const std::string common = git::answer_of(repository, {"merge-base", ref, commit}, stop);
    if (!common.empty() && common != commit) return git::tip_of(repository, ref, stop);
    // It is on the default branch.
    if (!std::exchange(is_first, false) && !common.empty()) break;
  }
  return "";
}

/// An empty file may be only the one that takes Cordon's output.
bool has_edits(const Policy& policy, const std::stop_token& stop) {
  const git::Repository repository = project::require_repository(policy, "a review");
  return any_of(paths_of(find_changes(policy, "HEAD", stop)), [&](const std::string& path) {
    std::error_code absent;
    const auto file = policy.workspace / path;
    return std::filesystem::file_size(file, absent) != 0 ||
           !git::tip_of(repository, cat("HEAD:", file.lexically_relative(repository.work_tree)),
                        stop)
                .empty();
  });
}

/// For a change that no base was named for. `commit` is empty for the workspace.
std::string usual_base(const Policy& policy, const std::string& commit,
                       std::vector<std::string>& warnings, const std::stop_token& stop) {
  const git::Repository repository = project::require_repository(policy, "a review");
  const std::string head =
      commit.empty() ? project::resolve_commit(repository, "HEAD", "the base", stop) : commit;
  std::string base = branch_before(repository, head, stop);
  if (base.empty() && commit.empty() && has_edits(policy, stop)) base = head;
  if (!base.empty()) return base;
  base = git::tip_of(repository, head + "^", stop);
  if (base.empty())
    throw project::NotRun(
        Basis::config_error,
        cat("there is no earlier commit to compare with; ",
            host::status_of(repository.common_dir / "shallow") ? project::fetch_advice(repository)
                                                               : "'cordon verify' needs none"));
  warnings.emplace_back("only the last commit is reviewed; --base GITREF takes in more");
  return base;
}

bool is_about_packages(std::string_view path) {
  const std::string_view name = base_name(path);
  return (name.starts_with("requirements") && name.ends_with(".txt")) ||
         any_of(ecosystems::all(), [&](const ecosystems::Ecosystem* one) {
           return !one->is_a_build_system &&
                  (has_item(one->lockfiles, name) || one->is_manifest(name));
         });
}

}  // namespace

ReviewTrees::ReviewTrees(const Policy& operators, const ReviewOptions& options,
                         std::vector<std::string>& warnings, const std::stop_token& stop)
    : stop_(stop) {
  std::optional<ChangedTree> of_sandbox;
  if (!options.changes_of.empty()) of_sandbox.emplace(options.changes_of, stop);
  Policy policy = project::sandboxed_policy(
      of_sandbox ? of_sandbox->policy_from(operators) : operators, Mode::scratch);
  const auto resolve = [&](const std::string& ref, const char* flag) {
    return ref.empty() ? ref
                       : project::resolve_commit(project::require_repository(policy, flag), ref,
                                                 flag, stop);
  };
  const std::string commit = resolve(options.ref, "the ref");
  config_ref_ = resolve(options.base, "--base");
  if (config_ref_.empty() && (of_sandbox || !options.patch.empty())) {
    config_ref_ = commit;
  } else if (config_ref_.empty()) {
    config_ref_ = usual_base(policy, commit, warnings, stop);
  }
  for (const std::string& ref : {config_ref_, resolve(options.config.git_ref, "--config-from")}) {
    if (!ref.empty()) policy.trusted_refs.push_back(ref);
  }

  Tree& changed = trees_.emplace_back(policy, commit, stop);
  change = &changed;
  if (!config_ref_.empty())
    changes = find_changes(
        commit.empty() ? policy
                       : environment::policy_in(changed.workspace(), policy, policy.workspace),
        config_ref_, stop);
  if (!options.patch.empty()) add_changes(changes, changed.apply(options.patch));
  if (of_sandbox) {
    add_changes(changes, of_sandbox->changes());
    of_sandbox->put_into(changed, policy, warnings);
  }
  base = &trees_.emplace_back(policy, changes.merge_base, stop);
  base_commit = changes.merge_base;
  const auto repository =
      base_commit.empty() ? git::open_enclosing(policy.workspace) : std::nullopt;
  const std::string head = repository ? git::tip_of(*repository, "HEAD", stop) : "";
  if (!head.empty() && !has_changes(policy, stop)) base_commit = head;

  read_plan(policy, options, warnings);
  if (!commit.empty()) job_.plan.commit = commit;
  const project::Files before(base->workspace());
  changes.runner_files = runner_files(
      changes, job_.plan.profile().steps(),
      [&](const std::string& path) { return before.text(path); },
      project::Files(change->workspace()));
  tell_of_changes(job_, changes, warnings);
  mix();
}

void ReviewTrees::read_plan(const Policy& policy, const ReviewOptions& options,
                            std::vector<std::string>& warnings) {
  std::optional<project::Config> config;
  const bool is_named = !options.config.file.empty() || !options.config.git_ref.empty();
  try {
    config = project::load_config(
        policy, is_named ? options.config : ConfigSource{.git_ref = config_ref_}, stop_);
  } catch (const project::NotRun& failure) {
    if (is_named || failure.basis() != Basis::no_config) throw;
  }
  for (const char* name : workspace::config_names) {
    if (!config && project::Files(policy.workspace).has(name))
      warnings.push_back(cat("the base has no ", name,
                             ", so it is not used; if you trust it, pass --config ", name));
  }
  environment::Plan plan = environment::plan_project(
      environment::policy_in(base->workspace(), policy, policy.workspace), options.dependencies,
      config,
      options.profile.value_or("default") == "default" ? environment::Extent::default_profile
                                                       : environment::Extent::all_profiles);
  environment::stand_in_for(policy.workspace, plan);
  if (!config && plan.config.profiles.empty()) {
    const Reason reason = environment::no_project_in(policy.workspace).reason();
    throw project::NotRun(Basis::no_config,
                          cat("on the base, ", reason.message, "; ", reason.remedy));
  }
  append(warnings, plan.warnings);
  const auto cells = project::choose_cells(plan.config, options.profile);
  if (cells.size() > 1)
    warnings.push_back(
        cat("only the first of ", cells.size(), " cells is reviewed; --profile names another"));
  refuse_unless_it_can_run(plan.policy, cells[0]);
  job_ = {.plan = environment::for_cell(std::move(plan), cells[0]), .is_compared = true};
}

const Tree* ReviewTrees::mixed(const Tree* code, const Tree* tests,
                               const std::vector<std::string>& paths) {
  if (paths.empty()) return code;
  return paths.size() == paths_of(changes).size() ? tests
                                                  : &trees_.emplace_back(*code, *tests, paths);
}

// A manifest needs its lockfile beside it, and a new test may need a new package.
void ReviewTrees::mix() {
  std::vector<std::string> tests;
  std::vector<std::string> with_runner;
  std::vector<std::string> with_packages;
  const project::Files before(base->workspace());
  const project::Files after(change->workspace());
  const bool runner_has_packages = any_of(changes.runner_files, is_about_packages);
  for (const std::string& path : paths_of(changes)) {
    const bool is_test = is_test_path(path) || more_tests_.contains(path);
    const bool is_for_runner =
        has_item(changes.runner_files, path) && !has_item(workspace::config_names, path);
    const bool has_packages = is_about_packages(path);
    if (is_test) tests.push_back(path);
    if (is_test || is_for_runner || (has_packages && runner_has_packages))
      with_runner.push_back(path);
    if (is_test || is_for_runner || has_packages) with_packages.push_back(path);
    const auto install_of = [&](const project::Files& files) {
      return ecosystems::without_test_settings(path, files.text(path));
    };
    changes_packages =
        changes_packages || (has_packages && !is_test && install_of(before) != install_of(after));
    adds_or_removes_code =
        adds_or_removes_code || (!is_test && before.has(path) != after.has(path));
  }
  new_tests_on_base = with_runner.empty() ? base : mixed(base, change, with_packages);
  old_tests_on_change = mixed(change, base, with_runner);
  only_old_tests_on_change =
      tests == with_runner ? old_tests_on_change : mixed(change, base, tests);
}

void ReviewTrees::mix_again_for(const Cases& of_change) {
  std::set<std::string_view> suites;
  of_change.for_each([&](const Case& test) { suites.insert(test.suite); });
  for (const std::string& path : changes.production_files) {
    // Any other such file has its tests beside its code.
    const std::string module = replace_all(path.substr(0, path.rfind('.')), "/", ".");
    if (contains_any(lowercase(path), {"test", "spec"}) &&
        (suites.contains(path) || suites.contains(module)))
      more_tests_.insert(path);
  }
  if (!more_tests_.empty()) mix();
}

Job ReviewTrees::job_for(const Tree& tree) const {
  Job job = job_;
  if (&tree != base) job.plan = environment::plan_in(tree.workspace(), job_.plan);
  return job;
}

}  // namespace cordon::verification
