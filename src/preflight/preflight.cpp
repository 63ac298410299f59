#include "preflight/preflight.hpp"

#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"

namespace cordon::environment {
namespace {

using ecosystems::Finding;
using FindingKind = Finding::Kind;

bool lacks_python_packages(const Problem& problem) {
  return !problem.finding.python_packages.empty();
}

}  // namespace

Preflight::Preflight(sandbox::Session& session, const Supplies& supplies,
                     const project::Profile& profile, const std::stop_token& stop)
    : files_(project::Files::of(supplies.policy)),
      steps_(read_steps(profile, files_)),
      adviser_(supplies, stop),
      inputs_{session, profile, files_, steps_, adviser_, supplies, stop} {
  Environment env = session.plan().policy.env;
  env.insert(profile.env.begin(), profile.env.end());
  env.insert(session.plan().env.begin(), session.plan().env.end());
  found_ = survey(inputs_, env);
  const bool uses_python = std::any_of(
      steps_.begin(), steps_.end(), [](const Step& step) { return step.may_use(ecosystems::pip); });
  if (uses_python && !supplies.virtualenv.empty()) consider_without_virtualenv(supplies, env);
}

/// A virtual environment that cannot run the profile must not keep the system's Python from it.
void Preflight::consider_without_virtualenv(const Supplies& supplies, Environment env) {
  const std::string name = supplies.virtualenv.filename();
  const std::string programs = cat(policy::inside::workspace, "/", name, "/bin");
  const bool works =
      ask(inputs_, "", {"/bin/sh", "-c", R"(test -x "$0/python")", programs}, env).ok;
  const auto& problems = found_.problems;
  if (works && std::none_of(problems.begin(), problems.end(), lacks_python_packages)) return;
  env["PATH"] = replace_all(env["PATH"], programs + ":", "");
  env["VIRTUAL_ENV"] = "";
  Survey without = survey(inputs_, env);
  const bool serves =
      std::none_of(without.problems.begin(), without.problems.end(), [](auto& problem) {
        return lacks_python_packages(problem) || problem.finding.kind == FindingKind::tool;
      });
  if (works && !serves) return;
  found_ = std::move(without);
  if (works)
    return found_.warnings.push_back(
        cat(quote(name), " lacks packages, so the system's Python is used"));

  // Whatever the system's Python lacks, the way on is the environment's own.
  Problem broken{adviser_.broken_virtualenv(), Basis::tool_missing};
  for (std::size_t i = 0; i < steps_.size(); ++i) {
    if (steps_[i].may_use(ecosystems::pip)) broken.steps.insert(i);
  }
  for (const Problem& problem : found_.problems) {
    const bool is_python = ecosystems::pip.owns({.words = {problem.finding.program}});
    if (is_python && problem.finding.kind == FindingKind::tool)
      broken.finding.kind = FindingKind::tool;
  }
  found_.warnings.push_back(adviser_.explain(broken.finding));
  found_.problems.insert(found_.problems.begin(), std::move(broken));
}

std::optional<project::NotRun> Preflight::refusal() const {
  const Problem* first = nullptr;
  for (const Problem& problem : found_.problems) {
    if (problem.finding.kind != FindingKind::tool && problem.finding.kind != FindingKind::drift)
      continue;
    // Of two findings on one program, the one that knows its version has the better remedy.
    if (first == nullptr ||
        (!problem.finding.wanted_version.empty() && first->finding.wanted_version.empty() &&
         problem.finding.program == first->finding.program))
      first = &problem;
  }
  if (first == nullptr) return std::nullopt;
  return project::NotRun(first->basis, adviser_.explain(first->finding));
}

std::vector<Problem> Preflight::unignored_files() const {
  if (inputs_.session.plan().mode() != Mode::scratch || files_.unignored().empty()) return {};
  return {{{.kind = FindingKind::missing,
            .problem = cat("the copy lacks ", ecosystems::some_of(files_.unignored()),
                           ", which git does not track and a trusted commit ignores"),
            .remedy = "'git add' those that belong to the change",
            .is_named_in = ecosystems::complains_of(files_.unignored()),
            .was_left_out = true}}};
}

std::optional<project::NotRun> Preflight::excuse(std::size_t step, bool tests_ran,
                                                 std::string_view output) const {
  std::vector<Problem> causes;
  std::copy_if(found_.problems.begin(), found_.problems.end(), std::back_inserter(causes),
               [&](const Problem& problem) {
                 return problem.finding.kind == FindingKind::missing &&
                        problem.steps.contains(step);
               });
  append(causes, unignored_files());
  std::erase_if(causes, [&](const Problem& cause) {
    const Finding& finding = cause.finding;
    // What the tree does not declare is no more likely a cause than any other.
    return (tests_ran || finding.was_left_out) && finding.is_named_in &&
           !finding.is_named_in(output);
  });
  if (causes.empty()) return std::nullopt;

  // The profile may have supplied it since. So a command can take an excuse away, but not make one.
  if (causes[0].finding.problem != adviser_.broken_virtualenv().problem) {
    const Survey now = survey(inputs_, found_.env, Look::after_failure);
    std::erase_if(causes, [&](const Problem& cause) {
      return !cause.finding.was_left_out && now.warnings.size() <= found_.warnings.size() &&
             std::none_of(now.problems.begin(), now.problems.end(), [&](const Problem& problem) {
               return problem.finding.kind != FindingKind::note && problem.basis == cause.basis &&
                      problem.finding.program == cause.finding.program &&
                      problem.steps.contains(step);
             });
    });
    // Installing the dependencies may bring a program that is absent too.
    std::stable_partition(causes.begin(), causes.end(), [](const Problem& cause) {
      return cause.basis == Basis::dependencies_missing;
    });
  }
  if (causes.empty()) return std::nullopt;
  return project::NotRun(causes[0].basis, adviser_.explain(causes[0].finding));
}

std::optional<Request> Preflight::build_part(std::size_t step) const {
  std::vector<ecosystems::Call> calls = steps_.at(step).direct;
  std::erase_if(calls, [](const auto& call) { return is_one_of(call.program(), {"set", "tee"}); });
  if (calls.size() != 1) return std::nullopt;
  std::erase(calls[0].words, "");  // What the shell would expand is not known.
  for (const ecosystems::Ecosystem* ecosystem : ecosystems::all()) {
    if (ecosystem->build_part == nullptr || !ecosystem->owns(calls[0])) continue;
    const auto argv = ecosystem->build_part(inspection_in(inputs_, calls[0].folder, found_.env),
                                            calls[0], inputs_.profile.cache);
    if (!argv.empty()) return Request{.argv = argv, .workdir = calls[0].folder, .env = env()};
  }
  return std::nullopt;
}

std::vector<std::string> Preflight::notes(std::size_t step) const {
  std::vector<std::string> texts;
  for (const Problem& problem : found_.problems) {
    if (problem.finding.kind == FindingKind::note && problem.steps.contains(step))
      texts.push_back(problem.finding.problem);
  }
  return texts;
}

std::vector<std::string> Preflight::problems() const {
  std::vector<std::string> texts;
  std::set<std::string> seen;
  for (const Problem& problem : found_.problems) {
    if (problem.finding.kind != FindingKind::note && seen.insert(problem.finding.problem).second)
      texts.push_back(adviser_.explain(problem.finding));
  }
  return texts;
}

}  // namespace cordon::environment
