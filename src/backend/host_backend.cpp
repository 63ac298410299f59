#include <unistd.h>

#include "backend/kinds.hpp"
#include "base/host/environment.hpp"
#include "base/host/supervisor_file.hpp"
#include "base/model/refusal.hpp"
#include "base/text/strings.hpp"

namespace cordon::backend {
namespace {

class HostBackend : public Backend {
 public:
  policy::Plan probe(const Policy& policy, const Survey& /*survey*/,
                     SandboxReport& report) override {
    if (!host::is_linux())
      throw Refusal(Code::policy_denied, "mode: without a container, Cordon runs only on Linux",
                    "use --mode scratch, or run the command yourself");
    report.user = User{::geteuid(), ::getegid()};
    report.enforcement = Enforcement::none;
    return policy::make_host_plan(policy, host::all_variables());
  }

  Preview preview(const Policy& policy, const Survey& /*survey*/) override {
    return {argv(), policy::make_host_plan(policy, {}).policy, {}};
  }

  std::unique_ptr<Channel> start(const policy::Plan& /*plan*/) override {
    host::own_supervisor().install();
    return std::make_unique<Channel>(host::Command{.argv = argv(), .cwd = host::cache_folder()});
  }

  void assess(policy::Plan& /*plan*/, const protocol::Attestation& /*found*/,
              SandboxReport& /*report*/) override {}

  void diagnose(const policy::Plan& /*plan*/, const StartFailure& failure) override {
    throw Refusal(Code::start_failed, cat("the supervisor did not start: ", failure.what()),
                  "set XDG_CACHE_HOME to a folder from which programs may run");
  }

  // Nothing but the supervisor ends the commands, so it must get the time for that.
  Cleanup remove(const policy::Plan& /*plan*/, Channel* channel, Health /*health*/) override {
    if (channel == nullptr) return Cleanup::confirmed;
    channel->resume();
    const bool ended_tree = channel->hang_up(os::Clock::now() + std::chrono::seconds(5)) == 0;
    channel->kill();
    return ended_tree ? Cleanup::confirmed : Cleanup::unconfirmed;
  }

  std::unique_ptr<Backend> for_service(const std::stop_token& /*stop*/) const override {
    throw Refusal(Code::policy_denied, "mode: a service runs only in a container",
                  "leave out --mode");
  }

  Cleanup remove_by_id(const std::string& /*id*/) override { return Cleanup::unconfirmed; }
  std::vector<Listed> list() override { return {}; }
  std::string program() const override { return ""; }

 private:
  static host::Argv argv() { return {host::own_supervisor().path(), "host"}; }
};

}  // namespace

std::unique_ptr<Backend> host_backend() {
  return std::make_unique<HostBackend>();
}

}  // namespace cordon::backend
