#include "preflight/preflight.hpp"

namespace cordon::preflight {
namespace {

using FindingKind = Finding::Kind;

bool lacks_packages(const Problem& problem) {
  return static_cast<bool>(problem.finding.is_had_by);
}

}  // namespace

Preflight::Preflight(sandbox::Session& session, const project::Profile& profile, Wanted wanted,
                     project::Files files, const std::stop_token& stop)
    : subject_{session, profile, std::move(wanted), std::move(files), stop} {
  Environment env = session.plan().policy.env;
  env.insert(profile.env.begin(), profile.env.end());
  env.insert(session.plan().env.begin(), session.plan().env.end());
  found_ = survey(subject_, env);
  if (const policy::Activation* borrowed = session.plan().additions.borrowed_environment())
    consider_without(*borrowed, env);
}

/// A borrowed environment that cannot run the profile must not keep the system's own from it.
void Preflight::consider_without(const policy::Activation& borrowed, Environment env) {
  const ecosystems::Ecosystem& ecosystem = *ecosystems::named(borrowed.ecosystem);
  Problem broken{.basis = Basis::tool_missing, .is_permanent = true};
  broken.steps = subject_.steps_where([&](const Step& step) { return step.may_use(ecosystem); });
  if (broken.steps.empty()) return;
  const std::string& programs = borrowed.path.at(0);
  const ecosystems::Words test{"/bin/sh", "-c", R"(test -x "$0/$1")", programs,
                               ecosystem.programs.at(0)};
  const bool works = subject_.inspection_in("", env).ask(test).ok;
  if (works && !any_of(found_.problems, lacks_packages)) return;

  env["PATH"] = replace_all(env["PATH"], programs + ":", "");
  for (const auto& variable : borrowed.env) env[variable.first] = "";
  Survey without = survey(subject_, env);
  const auto stops = [](const Problem& problem) {
    return problem.finding.kind == FindingKind::tool;
  };
  if (works && (any_of(without.problems, lacks_packages) || any_of(without.problems, stops)))
    return;
  found_ = std::move(without);
  if (works)
    return found_.warnings.push_back(cat(quote(base_name(borrowed.borrowed_from)),
                                         " lacks packages, so the system's ", ecosystem.family,
                                         " is used"));

  // Whatever the system's own lacks, the way on is the environment's.
  broken.finding = subject_.adviser.broken_environment();
  if (any_of(found_.problems, [&](const Problem& one) {
        return stops(one) && ecosystem.owns({.words = {one.finding.program}});
      }))
    broken.finding.kind = FindingKind::tool;
  found_.warnings.push_back(subject_.adviser.explain(broken.finding));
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
  return project::NotRun(first->basis, subject_.adviser.explain(first->finding));
}

std::vector<Problem> Preflight::unignored_files() const {
  if (subject_.session.plan().mode() != Mode::scratch || subject_.files.unignored().empty())
    return {};
  return {{{.kind = FindingKind::missing,
            .problem = cat("the copy lacks ", ecosystems::some_of(subject_.files.unignored()),
                           ", which git does not track and a trusted commit ignores"),
            .remedy = "'git add' those that belong to the change",
            .is_named_in = ecosystems::complains_of(subject_.files.unignored()),
            .was_left_out = true}}};
}

std::optional<Doubt> Preflight::doubt(std::size_t step, bool tests_ran,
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
    return (tests_ran || finding.was_left_out || finding.is_unseen) && finding.is_named_in &&
           !finding.is_named_in(output);
  });

  // The profile may have supplied it since. So a command can take a doubt away, but not make one.
  if (!causes.empty() && !causes[0].is_permanent) {
    const Survey now = survey(subject_, found_.env, Look::after_failure);
    std::erase_if(causes, [&](const Problem& cause) {
      return !cause.finding.was_left_out && now.warnings.size() <= found_.warnings.size() &&
             none_of(now.problems, [&](const Problem& problem) {
               return problem.finding.kind != FindingKind::note && problem.basis == cause.basis &&
                      problem.finding.is_unseen == cause.finding.is_unseen &&
                      problem.finding.program == cause.finding.program &&
                      problem.steps.contains(step);
             });
    });
  }
  const bool is_a_guess = causes.empty();
  if (is_a_guess) causes = lacks_beside_ci(subject_, tests_ran, output);
  if (causes.empty()) return std::nullopt;
  const auto is_named = [&](const Problem& cause) {
    return cause.finding.is_named_in && cause.finding.is_named_in(output);
  };
  const bool any_is_named = any_of(causes, is_named);
  // What was seen to be absent has a name.
  std::stable_partition(causes.begin(), causes.end(),
                        [](const Problem& cause) { return !cause.finding.is_unseen; });
  // Installing the dependencies may bring a program that is absent too.
  std::stable_partition(causes.begin(), causes.end(), [](const Problem& cause) {
    return cause.is_permanent || cause.basis == Basis::dependencies_missing;
  });
  return Doubt{
      {causes[0].basis, subject_.adviser.explain(causes[0].finding)}, any_is_named, is_a_guess};
}

std::set<std::string> Preflight::lacks() const {
  std::set<std::string> texts;
  for (const Problem& problem : found_.problems) {
    if (problem.finding.kind == FindingKind::missing && !problem.finding.was_left_out &&
        !problem.finding.is_unseen)
      texts.insert(problem.finding.problem);
  }
  for (const Problem& problem : lacks_beside_ci(subject_, false, ""))
    texts.insert(problem.finding.problem);
  return texts;
}

std::optional<Request> Preflight::build_part(std::size_t step) const {
  std::vector<ecosystems::Call> calls = subject_.steps.at(step).direct;
  std::erase_if(calls, [](const auto& call) { return is_one_of(call.program(), {"set", "tee"}); });
  if (calls.size() != 1) return std::nullopt;
  std::erase(calls[0].words, "");  // What the shell would expand is not known.
  for (const ecosystems::Ecosystem* ecosystem : ecosystems::all()) {
    if (ecosystem->build_part == nullptr || !ecosystem->owns(calls[0])) continue;
    const auto argv = ecosystem->build_part(subject_.inspection_in(calls[0].folder, found_.env),
                                            calls[0], subject_.profile.cache);
    Environment all = subject_.profile.steps().at(step).env;
    all.merge(env());
    if (!argv.empty()) return Request{.argv = argv, .workdir = calls[0].folder, .env = all};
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

std::vector<std::string> Preflight::problems(Remedies remedies) const {
  std::vector<std::string> texts;
  std::set<std::string> seen;
  for (const Problem& problem : found_.problems) {
    // A script's program is most likely that of a package which is not installed yet.
    const auto may_bring_it = [&](const Problem& other) {
      return other.basis == Basis::dependencies_missing && !other.finding.is_unseen &&
             any_of(problem.steps, [&](std::size_t step) { return other.steps.contains(step); });
    };
    if (problem.finding.is_unseen) continue;
    if (problem.is_for_script && any_of(found_.problems, may_bring_it)) continue;
    if (problem.finding.kind != FindingKind::note && seen.insert(problem.finding.problem).second)
      texts.push_back(remedies == Remedies::each ? subject_.adviser.explain(problem.finding)
                                                 : problem.finding.problem);
  }
  return texts;
}

}  // namespace cordon::preflight
