#include "verify/cells.hpp"

#include <cctype>

#include "backend/backend.hpp"
#include "base/host/files.hpp"
#include "base/os/proc.hpp"
#include "environment/resolve.hpp"
#include "project/load.hpp"
#include "verify/changed_tree.hpp"
#include "verify/changes.hpp"
#include "verify/verdict.hpp"

namespace cordon::verification {
namespace {

using project::Cell;
using project::NotRun;

/// Each cell may use all of its limits.
std::size_t usual_jobs(const Policy& policy, const std::vector<Cell>& cells) {
  if (!backend::abilities(policy).runs_here)
    return 4 * os::usable_cores();  // Here it has only its clients.
  const Limits& limits = policy.limits;
  std::size_t sandboxes = 1;
  for (const Cell& cell : cells) sandboxes = std::max(sandboxes, cell.profile.services.size() + 1);
  const auto by_cores = static_cast<std::size_t>(static_cast<double>(os::usable_cores()) /
                                                 std::max(limits.cpus.value_or(1), 1.0));
  return std::max<std::size_t>(
      std::min(by_cores, os::available_memory() / limits.memory.count / sandboxes), 1);
}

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
}

/// Checks the options, and reads the config. The job has no profile yet.
Job load_job(const Policy& operators, const VerifyOptions& options, Scope scope, Verdict& verdict,
             const std::stop_token& stop) {
  Policy policy = project::sandboxed_policy(operators, Mode::scratch);
  verdict.mode = policy.mode;
  verdict.network = policy.network;
  validate(options);
  for (const std::string& ref : {options.config.git_ref, options.base}) {
    if (!ref.empty()) policy.trusted_refs.push_back(ref);
  }
  Job job{environment::plan_project(
      policy, options.dependencies,
      options.automatic ? std::nullopt : project::load_config(policy, options.config, stop),
      scope == Scope::all_profiles || options.profile.value_or("default") != "default"
          ? environment::Extent::all_profiles
          : environment::Extent::default_profile)};
  append(verdict.warnings, job.plan.warnings);
  if (!job.plan.is_drafted) return job;
  if (job.plan.config.profiles.empty()) {
    const Reason reason = environment::no_project_in(policy.workspace).reason();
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
  void prepare(const Policy& policy, Scope scope) {
    const VerifyOptions& each = options_.each;
    if (!each.changes_of.empty()) changed_.emplace(each.changes_of, stop_);
    job_ = load_job(changed_ ? changed_->policy_from(policy) : policy, each, scope, common_, stop_);
    cells_ = scope == Scope::all_profiles && !each.profile
                 ? project::all_cells(job_.plan.config)
                 : project::choose_cells(job_.plan.config, each.profile);
    if (cells_[0].matrix && cells_[0].name != each.profile) outcome_.is_single = false;
    if (kept_ != nullptr && !outcome_.is_single) {
      throw Refusal(Code::invalid_request, "keep: it keeps the sandbox of one cell",
                    cat("name one, as in: cordon verify --keep ", shell_word(cells_[0].name)));
    }
    prepare_job(each);
    if (changed_) folder_ = changed_->make(job_.plan.policy, common_.warnings, stop_);
    if (!outcome_.is_single) artifact_folders_ = folder_names(cells_);
  }

  /// Adds the variables and the label, and makes the folder for artifacts.
  void prepare_job(const VerifyOptions& options) {
    Policy& policy = job_.plan.policy;
    if (!options.base.empty()) common_.changes = find_changes(policy, options.base, stop_);
    if (changed_ && common_.changes) changed_->add_to(*common_.changes);
    for (const environment::LeftOut& one : job_.plan.left_out) {
      const auto is_there = [&](const std::string& path) { return is_within(path, one.what); };
      if (common_.changes && any_of(common_.changes->production_files, is_there))
        common_.warnings.push_back(
            cat("the change touches ", quote(one.what), ", which is not tested: ", one.why));
    }
    if (common_.changes) {
      policy.trusted_refs.push_back(common_.changes->merge_base);
      job_.plan.known_files = std::make_shared<const project::Files>(project::Files::of(policy));
    }
    ChangeLists lists = change_lists(common_.changes.value_or(Changes()));
    refuse_readers_of(lists.too_long, policy, job_.plan.config);
    for (const auto& [name, value] : lists.env) policy.env[name] = value;
    job_.files = std::move(lists.files);
    policy.env["CORDON_VERIFICATION"] = "1";
    if (!options.job.empty()) policy.labels["cordon.job"] = options.job;
    if (!options.artifacts.empty()) prepare_artifacts_folder(options.artifacts, policy.workspace);
  }

  /// Cells that write to the host's tree, or listen at its ports, would get in each other's way.
  std::size_t count_jobs() {
    const Policy& policy = job_.plan.policy;
    const bool must_take_turns = !policy.publish.empty() || policy.network == Network::host ||
                                 policy.mode == Mode::workspace_write;
    if (must_take_turns && options_.jobs > 1) {
      common_.warnings.emplace_back(
          "the cells ran one at a time, since they share the host's ports or its workspace");
    }
    if (must_take_turns) return 1;
    return std::min(options_.jobs > 0 ? options_.jobs : usual_jobs(policy, cells_), cells_.size());
  }

  void run_side_by_side() {
    if (options_.on_cells) options_.on_cells(mapped(cells_, &Cell::name));
    const std::size_t jobs = count_jobs();
    std::atomic<std::size_t> next = 0;
    const auto work = [&] {
      for (std::size_t index = next++; index < cells_.size(); index = next++) take_turn(index);
    };
    std::vector<std::future<void>> others;
    while (others.size() + 1 < jobs) others.push_back(std::async(std::launch::async, work));
    work();
    for (auto& other : others) other.get();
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
      services::check_services(job_.plan.policy, cell.profile);
      if (cell.profile.commands.empty() &&
          (cell.profile.compile.empty() || cell.profile.tests != project::TestRule::none))
        throw NotRun(Basis::no_commands,
                     cat("profile ", quote(verdict.profile), " has no commands"));
      refuse_overridden_values(job_.plan.policy, options, cell);
      if (stop_.stop_requested()) throw Interrupted();
      const Job job{environment::for_cell(job_.plan, cell), &provisions_,
                    outcome_.is_single ? "" : artifact_folders_[index], job_.files};
      Job tested = job;
      if (changed_) tested.plan = environment::plan_in(folder_, job.plan);
      const Evidence evidence =
          run_profile(tested, options, verdict, stop_, changed_ ? nullptr : kept_);
      weigh(job, options, evidence, verdict, stop_);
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
  std::filesystem::path folder_;  ///< Of the changed tree.
  SharedProvisions provisions_;
  Outcome outcome_;
};

}  // namespace

Outcome verify_cells(const Policy& policy, const VerifyAllOptions& options, Scope scope,
                     const std::stop_token& stop, Kept* kept) {
  return CellRuns(options, stop, kept).run(policy, scope);
}

}  // namespace cordon::verification
