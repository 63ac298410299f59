#include "sandbox/launch.hpp"

#include "policy/aliases.hpp"
#include "policy/validate.hpp"
#include "sandbox/handshake.hpp"
#include "text/strings.hpp"
#include "workspace/moved_mounts.hpp"
#include "workspace/survey.hpp"
#include "workspace/workspace.hpp"

namespace cordon::sandbox {
namespace {

using backend::Health;
using backend::StartFailure;

class Launcher {
 public:
  Launcher(const Policy& policy, const policy::Additions& additions, std::stop_token stop,
           const backend::Backend* owner = nullptr)
      : policy_(policy::resolve(policy)), additions_(additions), stop_(std::move(stop)) {
    policy_.workspace = workspace::find_workspace(policy.workspace);
    for (std::filesystem::path& toolchain : policy_.toolchains)
      toolchain = policy::normal_target(std::filesystem::absolute(toolchain));
    made_.backend =
        owner != nullptr ? owner->for_service(stop_) : backend::for_policy(policy_, stop_);
  }

  Launched launch(SandboxReport& report) {
    report.mode = policy_.mode;
    report.network = policy_.mode == Mode::danger_full_access ? Network::host : policy_.network;
    if (stop_.stop_requested()) throw Interrupted();
    for (;;) {
      made_.plan = made_.backend->probe(policy_, survey_, report);
      try {
        start(report);
        made_.tree = std::move(host_.tree);
        return std::move(made_);
      } catch (const StartFailure& failure) {
        made_.backend->diagnose(made_.plan, failure);
      }
    }
  }

  Preview preview() const { return made_.backend->preview(policy_, survey_); }

 private:
  void start(SandboxReport& report) {
    policy::Plan& plan = made_.plan;
    BypassFifo fifo(plan, policy::inside::fifo);
    BypassFifo download_fifo(plan, policy::inside::download_fifo);
    if (plan.has_gateway() && !made_.gateway)
      made_.gateway = std::make_unique<gateway::Gateway>(plan, additions_);
    if (stop_.stop_requested()) throw Interrupted();
    report.id = plan.id;
    made_.channel.reset();
    try {
      made_.channel = made_.backend->start(plan);
      if (made_.gateway) plan.setup.home_files.merge(made_.gateway->files());
      Handshake handshake(*made_.channel, plan, stop_);
      // An engine needs a tenth of a second or more. These two use that time.
      made_.backend->while_starting();
      if (!plan.setup.volumes().empty() && !copy_) copy_.emplace(plan, stop_);

      const protocol::Attestation found = handshake.attest();
      SandboxReport assessed = report;
      made_.backend->assess(plan, found, assessed);
      for (const std::string& alias : found.missing_aliases)
        plan.warnings.push_back(policy::missing_alias_warning(alias));
      os::Pipe shared = fifo.take_if_shared(found);
      made_.download_fifo = download_fifo.take_if_shared(found).write;
      handshake.accept({static_cast<bool>(shared.read), copy_ ? copy_->borrowed_bytes() : 0,
                        static_cast<bool>(made_.download_fifo)});
      if (copy_ && additions_.tracks_changes && plan.mode() == Mode::scratch)
        made_.manifest = copy_->new_manifest(plan, stop_);
      if (copy_) handshake.send_tree(*copy_, made_.manifest.get(), std::move(shared.write));
      made_.fifo = std::move(shared.read);
      made_.net_namespace = found.net_namespace;
      report = std::move(assessed);
    } catch (const std::exception& error) {
      const auto* failure = dynamic_cast<const StartFailure*>(&error);
      const bool hung = failure != nullptr && failure->hung();
      if (made_.remove(hung ? Health::silent : Health::starting) != Cleanup::confirmed)
        report.cleanup = Cleanup::unconfirmed;
      throw;
    }
  }

  Policy policy_;
  const policy::Additions& additions_;
  std::stop_token stop_;
  policy::HostFacts host_;
  backend::Backend::Survey survey_ = [this]() -> const policy::HostFacts& {
    Policy surveyed = policy_;
    if (!policy::binds_workspace(policy_, additions_)) surveyed.mode = Mode::scratch;
    host_ = workspace::survey(surveyed, stop_);
    host_.additions = additions_;
    host_.mounts_in_workspace = workspace::find_mounts_in_workspace(surveyed, host_, stop_);
    if (additions_.service_of) {
      host_.kernel_mounts = workspace::kernel_mounts();
      append(host_.kernel_mounts, workspace::interface_folders());
      host_.home_files.clear();
      host_.warnings.clear();
    }
    return host_;
  };
  std::optional<workspace::ScratchCopy> copy_;
  Launched made_;
};

}  // namespace

Cleanup Launched::remove(Health health) const {
  try {
    return backend->remove(plan, channel.get(), health);
  } catch (const std::exception&) {
    return Cleanup::unconfirmed;
  }
}

Policy policy_for(const Policy& policy, const Request& request) {
  Policy narrowed = policy::narrowed_for(policy, request);
  narrowed.workspace = workspace::find_workspace(narrowed.workspace);
  workspace::check_workdir(narrowed.workspace, policy::workdir_in(narrowed, request.workdir));
  return narrowed;
}

Launched launch(const Policy& policy, const policy::Additions& additions, SandboxReport& report,
                const std::stop_token& stop, const backend::Backend* owner) {
  return Launcher(policy, additions, stop, owner).launch(report);
}

Preview preview(const Policy& policy, const std::stop_token& stop,
                const policy::Additions& additions) {
  return Launcher(policy, additions, stop).preview();
}

}  // namespace cordon::sandbox
