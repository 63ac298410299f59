#include "verify/cells.hpp"

#include <cctype>

#include "base/host/files.hpp"
#include "verify/jobs.hpp"

#include "environment/resolve.hpp"
#include "project/load.hpp"
#include "verify/changed_tree.hpp"
#include "verify/changes.hpp"
#include "verify/names/runners.hpp"
#include "verify/verdict.hpp"

namespace cordon::verification {
namespace {

using project::Cell;
using project::NotRun;

/// The cell would test something else than its name says.
void refuse_overridden_values(const Policy& policy, const VerifyOptions& options,
                              const Cell& cell) {
  const auto deny = [](const std::string& what, const char* remedy) {
    throw Refusal(Code::policy_denied,
                  cat("the operator sets ", what, ", and this cell has another"), remedy);
  };
  const MatrixValues values = cell.matrix.value_or(MatrixValues());
  for (const auto& [name, value] : values.env) {
    if (policy.env.contains(name) && policy.env.at(name) != value)
      deny("the variable " + name, "leave out that -e, or name one cell");
  }
  const std::string image = policy.image.value_or(options.dependencies.base_image);
  if (!values.image.empty() && !image.empty() && image != values.image)
    deny("the image " + quote(image), "leave out --image and --base-image, or name one cell");
}

/// A name for each that every file system and every CI service's upload takes.
std::vector<std::string> folder_names(const std::vector<Cell>& cells) {
  std::vector<std::string> names;
  std::set<std::string> taken;
  for (const Cell& cell : cells) {
    std::string plain =
        cell.name.substr(0, std::min<std::size_t>(cell.name.size() - (cell.matrix ? 1 : 0), 200));
    std::replace_if(
        plain.begin(), plain.end(),
        [](unsigned char c) {
          return c > 127 || (std::isalnum(c) == 0 && !contains("._=-", cat(char(c))));
        },
        '_');
    if (plain.empty() || plain.starts_with('.') || plain.starts_with('-')) plain.insert(0, "_");
    std::string name = plain;
    for (int count = 2; !taken.insert(lowercase(name)).second; ++count)
      name = cat(plain, "-", count);
    names.push_back(name);
  }
  return names;
}

void prepare_artifacts_folder(const std::filesystem::path& folder,
                              const std::filesystem::path& workspace) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  const auto real = host::real_path(folder / ".");
  // There, a profile could name any of the repository's files as its artifact and replace it.
  const bool holds_workspace = real && is_within(workspace.native(), real->native());
  if (real && !holds_workspace) return;
  throw Refusal(
      Code::invalid_request,
      cat("artifacts: ", quote(folder.native()),
          holds_workspace ? " holds the workspace" : " cannot be made: " + error.message()),
      "name a folder of their own");
}

void validate(const VerifyOptions& options) {
  const auto require = [](bool holds, const char* message, const char* remedy) {
    if (!holds) throw Refusal(Code::invalid_request, message, remedy);
  };

  require(options.overall_timeout.count() > 0, "overall-timeout: must be longer than zero",
          "correct that option");
  require(!options.control || !options.base.empty(), "control: there is no base to compare with",
          "add --base GITREF");
  require(!options.automatic || (options.config.file.empty() && options.config.git_ref.empty()),
          "auto: it reads no config", "leave out --auto, or --config and --config-from");
  require(options.changes_of.empty() || (options.ref.empty() && options.patch.empty()),
          "in: a sandbox's changes are on top of its own workspace",
          "leave out --ref and --patch, or --in");
}

/// The job has no profile yet. `there` is for the files that are verified, and `own` for the
/// user's.
Job load_job(const Policy& own, const Policy& there, const VerifyOptions& options, Scope scope,
             Verdict& verdict, const std::stop_token& stop) {
  const bool is_named = !options.config.file.empty() || !options.config.git_ref.empty();
  const bool is_elsewhere = there.workspace != own.workspace;
  std::optional<project::Config> config;
  if (!options.automatic && !is_named && is_elsewhere)
    config = project::load_config(there, {}, stop);
  // The user's own may not be committed yet.
  if (!options.automatic && !config) config = project::load_config(own, options.config, stop);
  Job job{environment::plan_project(
      there, options.dependencies, config,
      scope == Scope::all_profiles || options.profile.value_or("default") != "default"
          ? environment::Extent::all_profiles
          : environment::Extent::default_profile)};
  if (is_elsewhere) environment::stand_in_for(own.workspace, job.plan);
  append(verdict.warnings, job.plan.warnings);
  if (!job.plan.is_drafted) return job;
  if (job.plan.config.profiles.empty()) {
    const Reason reason = environment::no_project_in(own.workspace).reason();
    throw NotRun(Basis::no_config, cat(reason.message, "; ", reason.remedy));
  }
  for (const char* name : workspace::config_names) {
    if (job.plan.files().has(name)) verdict.warnings.push_back(cat("--auto does not read ", name));
  }
  if (!options.automatic)
    verdict.warnings.emplace_back(
        "there is no .cordon.yml, so the commands are those that 'cordon init' would write");
  return job;
}

class CellRuns {
 public:
  CellRuns(const VerifyAllOptions& options, std::stop_token stop, Kept* kept)
      : options_(options), stop_(std::move(stop)), kept_(kept) {}

  Outcome run(const Policy& policy, Scope scope) {
    outcome_.is_single = scope == Scope::one_profile;
    try {
      prepare(policy, scope);
    } catch (const std::exception& error) {
      conclude_not_run(common_, error);
      for (const Cell& cell : cells_) outcome_.verdicts.runs.push_back(blank_verdict(cell));
      if (cells_.empty()) outcome_.verdicts.runs = {common_};
      return std::move(outcome_);
    }
    outcome_.verdicts.runs.resize(cells_.size());
    if (outcome_.is_single) {
      outcome_.verdicts.runs[0] = run_cell(0, options_.each);
    } else {
      run_side_by_side();
    }
    outcome_.verdicts.status = deciding(outcome_.verdicts).status;
    return std::move(outcome_);
  }

 private:
  /// Finds the files to verify and what differs in them, and reads the config.
  void load(const Policy& operators, Scope scope) {
    const VerifyOptions& each = options_.each;
    Policy own = project::sandboxed_policy(operators, Mode::scratch);
    common_.mode = own.mode;
    common_.network = own.network;
    validate(each);
    // In another tree, a name such as HEAD would mean something else.
    const auto commit_of = [&](const std::string& ref, const char* flag) {
      return ref.empty() ? ref
                         : project::resolve_commit(project::require_repository(own, flag), ref,
                                                   flag, stop_);
    };
    const std::string commit = commit_of(each.ref, "--ref");
    const std::string base = commit.empty() ? each.base : commit_of(each.base, "--base");
    for (const std::string& ref :
         {commit_of(each.config.git_ref, "--config-from"), commit_of(base, "--base")}) {
      if (!ref.empty()) own.trusted_refs.push_back(ref);
    }
    if (!commit.empty() || !each.patch.empty()) tree_.emplace(own, commit, stop_);
    const Policy there =
        tree_ ? environment::policy_in(tree_->workspace(), own, own.workspace) : own;
    common_.mode = there.mode;
    if (!base.empty()) common_.changes = find_changes(commit.empty() ? own : there, base, stop_);
    const auto more = !each.patch.empty() ? tree_->apply(each.patch)
                      : changed_          ? changed_->changes()
                                          : std::vector<changes::Change>();
    if (common_.changes) add_changes(*common_.changes, more);
    job_ = load_job(own, there, each, scope, common_, stop_);
    if (!commit.empty()) job_.plan.commit = commit;
  }

  void find_runner_files(Changes& changes) const {
    Policy own = job_.plan.policy;
    own.workspace = job_.plan.own_checkout();
    const project::Tree base = project::tree_at(own, changes.merge_base);
    const auto before = [&](const std::string& path) {
      std::string text;
      succeeds([&] { text = with_unix_line_ends(decode_text_file(base.read(path).value_or(""))); });
      return text;
    };
    std::vector<project::Command> commands;
    for (const Cell& cell : cells_) append(commands, cell.profile.steps());
    changes.runner_files =
        runner_files(changes, commands, before,
                     changed_ ? project::Files(tree_->workspace()) : job_.plan.files());
  }

  void prepare(const Policy& policy, Scope scope) {
    const VerifyOptions& each = options_.each;
    if (!each.changes_of.empty()) changed_.emplace(each.changes_of, stop_);
    load(changed_ ? changed_->policy_from(policy) : policy, scope);
    cells_ = scope == Scope::all_profiles && !each.profile
                 ? project::all_cells(job_.plan.config)
                 : project::choose_cells(job_.plan.config, each.profile);
    if (cells_[0].matrix && cells_[0].name != each.profile) outcome_.is_single = false;
    if (kept_ != nullptr && !outcome_.is_single) {
      throw Refusal(Code::invalid_request, "keep: it keeps the sandbox of one cell",
                    cat("name one, as in: cordon verify --keep ", shell_word(cells_[0].name)));
    }
    prepare_job(each);
    if (changed_)
      changed_->put_into(tree_.emplace(job_.plan.policy, "", stop_), job_.plan.policy,
                         common_.warnings);
    if (common_.changes) find_runner_files(*common_.changes);
    for (Cell& cell : cells_) {
      std::vector<project::Command>& commands = cell.profile.commands;
      if (!each.arguments.empty() && !commands.empty())
        commands.back() = with_arguments(commands.back(), each.arguments);
    }
    if (!outcome_.is_single) artifact_folders_ = folder_names(cells_);
  }

  /// Adds the variables and the label, and makes the folder for artifacts.
  void prepare_job(const VerifyOptions& options) {
    Policy& policy = job_.plan.policy;
    tell_of_changes(job_, common_.changes, common_.warnings);
    if (!options.job.empty()) policy.labels["cordon.job"] = options.job;
    if (!options.artifacts.empty()) prepare_artifacts_folder(options.artifacts, policy.workspace);
  }

  std::size_t count_jobs() {
    if (must_take_turns(job_.plan.policy) && options_.jobs > 1) {
      common_.warnings.emplace_back(
          "the cells ran one at a time, since they share the host's ports or its workspace");
    }
    return std::min(jobs_at_once(job_.plan.policy, cells_, options_.jobs), cells_.size());
  }

  void run_side_by_side() {
    if (options_.on_cells) options_.on_cells(mapped(cells_, &Cell::name));
    side_by_side(cells_.size(), count_jobs(), [this](std::size_t index) { take_turn(index); });
  }

  void take_turn(std::size_t index) {
    VerifyOptions own = options_.each;
    own.on_command = own.on_setup = own.on_compile = {};
    own.on_output = {};
    own.on_result = {};
    own.on_services = {};
    if (options_.on_start) options_.on_start(index, own);
    const Verdict& verdict = outcome_.verdicts.runs[index] = run_cell(index, own);
    if (options_.on_verdict) options_.on_verdict(index, verdict);
  }

  Verdict blank_verdict(const Cell& cell) const {
    Verdict verdict = common_;
    verdict.profile = cell.profile.name;
    verdict.not_reached = mapped(cell.profile.commands, &project::Command::run);
    verdict.cell = cell.name;
    verdict.matrix = cell.matrix;
    return verdict;
  }

  Verdict run_cell(std::size_t index, const VerifyOptions& options) {
    const Cell& cell = cells_[index];
    Verdict verdict = blank_verdict(cell);
    try {
      refuse_unless_it_can_run(job_.plan.policy, cell);
      refuse_overridden_values(job_.plan.policy, options, cell);
      if (stop_.stop_requested()) throw Interrupted();
      const Job job{environment::for_cell(job_.plan, cell), &provisions_,
                    outcome_.is_single ? "" : artifact_folders_[index], job_.files};
      Job tested = job;
      if (changed_) tested.plan = environment::plan_in(tree_->workspace(), job.plan);
      const Evidence evidence =
          run_profile(tested, options, verdict, stop_, tree_ ? nullptr : kept_);
      weigh(job, tested, options, evidence, verdict, stop_);
    } catch (const std::exception& error) {
      conclude_not_run(verdict, error);
    }
    return verdict;
  }

  const VerifyAllOptions& options_;
  std::stop_token stop_;
  Kept* kept_;
  Verdict common_;
  Job job_;
  std::vector<Cell> cells_;
  std::vector<std::string> artifact_folders_;
  std::optional<ChangedTree> changed_;
  std::optional<Tree> tree_;  ///< Unless the workspace is verified as it is.
  SharedProvisions provisions_;
  Outcome outcome_;
};

}  // namespace

Outcome verify_cells(const Policy& policy, const VerifyAllOptions& options, Scope scope,
                     const std::stop_token& stop, Kept* kept) {
  return CellRuns(options, stop, kept).run(policy, scope);
}

}  // namespace cordon::verification
