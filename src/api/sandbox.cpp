#include "cordon/sandbox.hpp"

#include "changes/access.hpp"
#include "environment/open.hpp"

namespace cordon {

Result run(const Policy& policy, const Request& request, const Io& io,
           const std::stop_token& stop) {
  environment::Sandbox opened;
  try {
    opened.open({.policy = sandbox::policy_for(policy, request)}, stop);
  } catch (const std::exception& error) {
    return opened.session.refused(error);
  }
  Result result = opened.session.run(request, io, stop);
  opened.session.close_without_waiting(result.sandbox);
  return result;
}

Expected<Preview> plan(const Policy& policy, const Request& request, const std::stop_token& stop) {
  return guarded([&] {
    const auto provided =
        environment::provide({.policy = sandbox::policy_for(policy, request)}, stop);
    Preview preview = sandbox::preview(provided.policy, stop, provided.additions);
    preview.policy.limits.timeout = request.timeout.value_or(policy.limits.timeout);
    return preview;
  });
}

Sandbox::Sandbox(std::shared_ptr<sandbox::Session> session)
    : session_(std::move(session)), changes_(std::make_unique<changes::Local>(*session_)) {}

Expected<Sandbox> Sandbox::open(const Policy& policy, const std::stop_token& stop) {
  return guarded([&] {
    const auto opened = std::make_shared<environment::Sandbox>();
    opened->open({.policy = policy, .tracks_changes = true}, stop);
    return Sandbox({opened, &opened->session});
  });
}

Sandbox::Sandbox(Sandbox&&) noexcept = default;

Sandbox& Sandbox::operator=(Sandbox&& other) noexcept {
  Sandbox previous(std::move(other));
  std::swap(session_, previous.session_);
  std::swap(changes_, previous.changes_);
  return *this;
}

// A task may outlive its sandbox and keep the session, but not the container.
Sandbox::~Sandbox() {
  close();
}

Result Sandbox::run(const Request& request, const Io& io, const std::stop_token& stop) {
  return session_->run(request, io, stop);
}

Expected<Diff> Sandbox::diff(const DiffOptions& options, const std::stop_token& stop) {
  return guarded([&] { return changes::diff(changes_->access(), options, stop); });
}

Expected<Applied> Sandbox::apply(const ApplyOptions& options, const std::stop_token& stop) {
  if (!options.branch.empty())
    return Reason{Code::invalid_request, "branch: only a warm sandbox keeps commits",
                  "use open_warm() and apply_from()"};
  return guarded([&] { return changes::apply(changes_->access(), options, {}, stop); });
}

Expected<Copied> Sandbox::copy_into(const std::filesystem::path& source, const std::string& inside,
                                    const std::stop_token& stop) {
  return guarded([&] { return changes::copy_in(changes_->access(), source, inside, stop); });
}

Expected<Copied> Sandbox::copy_from(const std::string& inside, const std::filesystem::path& target,
                                    const std::stop_token& stop) {
  return guarded([&] { return changes::copy_out(changes_->access(), inside, target, stop); });
}

bool Sandbox::is_open() const {
  return session_ && session_->is_open();
}

SandboxReport Sandbox::report() const {
  return session_ ? session_->report() : SandboxReport();
}

Cleanup Sandbox::close() {
  return session_ ? session_->close() : Cleanup::confirmed;
}

}  // namespace cordon
