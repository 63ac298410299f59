// Putting questions to an open sandbox.
#include "preflight/preflight.hpp"

namespace cordon::preflight {
namespace {

/// Runs a program of the sandbox's, with all of its output. Throws Unanswered if a limit cut it.
ecosystems::Answer ask(const Subject& subject, const std::string& folder,
                       const std::vector<std::string>& argv, const Environment& env) {
  constexpr std::size_t largest_answer = 64U << 20U;
  ecosystems::Answer answer;
  const auto keep = [&](Stream stream, std::string_view bytes) {
    (stream == Stream::out ? answer.out : answer.err) += bytes;
    return answer.out.size() + answer.err.size() <= largest_answer;
  };
  const Result result = subject.session.run(
      {.argv = argv, .workdir = folder, .env = beyond_plan(subject.session.plan(), env)},
      {.on_output = keep}, subject.stop, {.is_question = true});
  if (subject.stop.stop_requested()) throw Interrupted();
  if (!subject.session.is_open()) project::throw_unless_it_ran("the preflight", result);
  const auto* refused = std::get_if<NotStarted>(&result.ending);
  const bool is_absent = refused != nullptr && exit_status(result.ending) != 125;
  if (!is_absent && !std::holds_alternative<Exited>(result.ending))
    throw Unanswered(cat(quote(argv[0]), " ", describe(result.ending)));
  answer.ok = result.succeeded();
  return answer;
}

}  // namespace

ecosystems::Inspection Subject::inspection_in(const std::string& folder, Environment env) const {
  ecosystems::Inspection inspection(
      files.below(folder),
      [this, folder](const auto& argv, const auto& all) { return ask(*this, folder, argv, all); });
  const policy::Plan& plan = session.plan();
  inspection.folder = folder;
  inspection.versions = &versions;
  inspection.env = std::move(env);
  inspection.is_offline = !policy::has_network(plan.policy);
  if (plan.mode() == Mode::scratch) inspection.borrowed = plan.additions.borrowed;
  return inspection;
}

std::set<std::size_t> Subject::steps_where(const std::function<bool(const Step&)>& holds) const {
  std::set<std::size_t> found;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    if (holds(steps[i])) found.insert(i);
  }
  return found;
}

Environment beyond_plan(const policy::Plan& plan, Environment env) {
  std::erase_if(env, [&](const auto& variable) {
    const auto own = plan.env.find(variable.first);
    return plan.policy.env.contains(variable.first) ||
           (own != plan.env.end() && own->second == variable.second);
  });
  return env;
}

}  // namespace cordon::preflight
