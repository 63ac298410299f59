#include "services/services.hpp"

#include "base/text/colour.hpp"
#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"
#include "policy/user.hpp"
#include "policy/validate.hpp"

namespace cordon::services {
namespace {

using policy::ServiceOf;
using project::NotRun;

bool has_owners_image(const project::Service& service, const policy::Plan& owner) {
  return !service.image || service.image == owner.policy.image;
}

/// It has the operator's limits, but none of their variables, mounts or hosts.
Policy policy_of(const project::Service& service, const Policy& owners,
                 std::ptrdiff_t operators_mounts, const policy::Plan& owner) {
  Policy policy = policy::without_network(owners);
  policy.network = owner.policy.network;
  policy.mode = Mode::read_only;
  policy.root = false;
  policy.image = service.image ? service.image : owner.policy.image;
  policy.user = owner.user.uid == 0 ? policy::stand_in : owner.user;
  policy.workspace = owner.policy.workspace;
  policy.workspace_path =
      service.sees_workspace ? owner.policy.workspace_path : WorkspacePath::fixed;
  policy.env.clear();
  policy.secrets.clear();
  policy.labels["cordon.service"] = service.name;
  const bool has_tools = has_owners_image(service, owner) || service.image == policy::host_image;
  // The mounts after the operator's are toolchains, and what the project borrows.
  policy.mounts.erase(policy.mounts.begin(),
                      has_tools ? policy.mounts.begin() + operators_mounts : policy.mounts.end());
  if (!has_tools) policy.toolchains.clear();
  if (service.sees_workspace) return policy;
  const auto is_repositorys = [&](const std::filesystem::path& path) {
    return any_of(owner.additions.untrusted, [&](const auto& tree) {
      return is_within(std::filesystem::absolute(path).lexically_normal().native(), tree.native());
    });
  };
  std::erase_if(policy.mounts, [&](const Mount& mount) { return is_repositorys(mount.source); });
  std::erase_if(policy.toolchains, is_repositorys);
  return policy;
}

policy::Additions additions_of(const project::Service& service, ServiceOf link,
                               const policy::Plan& owner) {
  policy::Additions additions{.services = owner.additions.services};
  link.name = service.name;
  link.writable = service.writable;
  if (has_owners_image(service, owner)) {
    additions.path_front = owner.additions.path_front;
    additions.env = owner.additions.env;
    additions.tools = owner.additions.tools;
  }
  if (service.sees_workspace) {
    const bool is_copy = owner.mode() == Mode::scratch;
    link.view = is_copy ? ServiceOf::View::copy : ServiceOf::View::bound;
    if (is_copy) link.volumes.push_back({policy::inside::workspace, owner.setup.workspace});
    if (owner.additions.packages)
      link.volumes.push_back({policy::inside::packages, owner.setup.packages});
    if (!is_copy) additions.packages = owner.additions.packages;
    additions.host_path = owner.additions.host_path;
    additions.aliases = owner.additions.aliases;
  }
  additions.service_of = std::move(link);
  return additions;
}

std::string end_of_log(const std::string& log) {
  const std::string plain = without_colour(log);
  auto lines = split(plain, '\n');
  if (lines.empty()) return "";
  if (lines.size() > 25) lines.erase(lines.begin(), lines.end() - 25);
  return cat(contains(plain, "Read-only file system")
                 ? " A folder that it writes to must be listed in its 'writable'."
                 : "",
             " The end of its log:\n", last_characters(join(lines, "\n"), 4000));
}

}  // namespace

std::string in_one_line(const std::string& failure) {
  const auto lines = split(failure, '\n');
  const auto shown = std::min<std::ptrdiff_t>(std::ssize(lines) - 1, 3);
  return cat(lines.at(0), shown > 0 ? " " : "",
             last_characters(join(std::vector(lines.end() - shown, lines.end()), " | "), 500));
}

void check_services(const Policy& policy, const project::Profile& profile) {
  if (profile.environment != "none" && profile.services.empty()) {
    throw NotRun(
        Basis::environment_not_provisioned,
        cat("profile ", quote(profile.name), " needs the environment ", quote(profile.environment),
            ", and names no services. Add 'services: [db]' to the profile, and define each at the "
            "top of the file, as in:\nservices:\n  db:\n    image: docker.io/library/postgres:17\n"
            "    env: {POSTGRES_HOST_AUTH_METHOD: trust}\n    writable: [/var/run/postgresql]\n"
            "If it needs none, remove its 'environment'."));
  }
  const auto deny = [](const Reason& reason) {
    throw NotRun(Basis::service_failed, cat(reason.message, "; ", reason.remedy), reason);
  };
  if (profile.services.size() > policy.max_services) {
    deny({Code::policy_denied,
          cat("profile ", quote(profile.name), " has ", counted(profile.services.size(), "service"),
              ", and the operator allows ", policy.max_services),
          "list fewer, or raise --max-services"});
  }
  if (!profile.services.empty() && policy.network == Network::host) {
    deny({Code::policy_denied, "with the host's network, services would listen at its own ports",
          "use --network bridge, or --allow-host"});
  }
  for (const project::Service& service : profile.services) {
    try {
      if (service.image) policy::check_allowed(policy, *service.image);
    } catch (const Refusal& refusal) {
      Reason reason = refusal.reason();
      reason.message.insert(0, cat("service ", quote(service.name), ": "));
      deny(reason);
    }
  }
}

std::vector<policy::ServiceShape> shapes_of(const std::vector<project::Service>& services) {
  return mapped(services, [](const project::Service& one) {
    return policy::ServiceShape{one.name, one.image, one.writable, one.sees_workspace};
  });
}

void Services::start(const project::Profile& profile, const Environment& env, const Policy& policy,
                     std::size_t operators_mounts, const std::stop_token& stop) {
  if (profile.services.empty()) return;
  const ServiceOf link = owner_.take_services([this] { return close_all(); });
  for (const project::Service& service : profile.services) {
    running_.emplace_back(owner_, service,
                          policy_of(service, policy, operators_mounts, owner_.plan()),
                          additions_of(service, link, owner_.plan()), texts_of(profile, env),
                          [this](const RunningService& changed) { note_change(changed); });
  }
  std::unique_lock lock(mutex_);
  changed_.wait(lock, stop, [&] { return failure_ || changes_ >= running_.size(); });
  if (stop.stop_requested()) throw Interrupted();
  if (failure_) throw NotRun(*failure_);
}

void Services::note_change(const RunningService& service) {
  const ServiceReport report = service.report();
  const std::lock_guard lock(mutex_);
  ++changes_;
  changed_.notify_all();
  if (report.status != ServiceReport::Status::failed) return;
  const std::string detail =
      cat("service ", quote(report.name), " ", report.detail, ".", end_of_log(report.log));
  if (warns_) owner_.add_warning(in_one_line(detail));
  if (!failure_) failure_.emplace(Basis::service_failed, detail, service.refusal());
  failed_.request_stop();
}

void Services::require_alive(bool after_failure) {
  for (RunningService& service : running_) {
    if (!failed_.stop_requested()) service.catch_up(after_failure);
  }
  const std::lock_guard lock(mutex_);
  if (failure_) throw NotRun(*failure_);
}

std::vector<ServiceReport> Services::reports() const {
  return mapped(running_, &RunningService::report);
}

Cleanup Services::close_all() {
  for (RunningService& service : running_) service.request_stop();
  Cleanup worst = Cleanup::confirmed;
  for (RunningService& service : running_) worst = std::max(worst, service.close());
  return worst;
}

}  // namespace cordon::services
