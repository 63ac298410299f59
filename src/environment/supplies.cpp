#include "environment/supplies.hpp"

#include "host/files.hpp"
#include "model/refusal.hpp"
#include "policy/validate.hpp"
#include "text/strings.hpp"
#include "text/utf8.hpp"

namespace cordon::environment {

Supplies supply(const Policy& policy, const Lending& lending, const std::stop_token& stop) {
  Supplies supplies{.policy = policy};
  const bool borrows = policy.mode == Mode::scratch || lending.is_for_project;
  if (policy.mode == Mode::danger_full_access || (!borrows && !policy.auto_toolchains))
    return supplies;
  supplies.policy = policy::resolve(policy);
  supplies.policy.workspace = workspace::find_workspace(policy.workspace);
  supplies.additions.host_path = lending.checkout;

  Lending resolved = lending;
  if (!lending.project.empty()) {
    const auto real = host::real_path(lending.project / ".");
    if (!real) {
      throw Refusal(Code::invalid_request,
                    cat("host-project: ", quote(lending.project.native()), " is not a folder"),
                    "name a folder that exists");
    }
    resolved.project = *real;
  }
  for (const auto& folder : {supplies.policy.workspace, resolved.project, lending.checkout}) {
    if (!folder.empty()) supplies.untrusted.push_back(folder);
  }
  if (borrows) borrow_dependencies(supplies, resolved, stop);
  if (policy.auto_toolchains) add_toolchains(supplies);
  return supplies;
}

void open(sandbox::Session& session, const Policy& policy, const std::stop_token& stop) {
  const Supplies supplies = supply(policy, {}, stop);
  session.open(supplies.policy, stop, supplies.additions);
}

}  // namespace cordon::environment
