#include "sandbox/launch.hpp"

#include "backend/leftovers.hpp"
#include "base/host/environment.hpp"
#include "base/text/strings.hpp"
#include "policy/aliases.hpp"
#include "policy/validate.hpp"
#include "sandbox/handshake.hpp"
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
    report.secrets = policy_.secrets;
    report.root = policy_.root;
    report.network = policy_.mode == Mode::danger_full_access ? Network::host : policy_.network;
    if (stop_.stop_requested()) throw Interrupted();
    probe(report);
    if (made_.plan.has_gateway())
      made_.gateway = std::make_unique<gateway::Gateway>(made_.plan, additions_);
    if (!take_from_pool(report)) start(report, [&] { start_for_run(report); });
    made_.tree = std::move(host_.tree);
    made_.borrowed_bytes = copy_ ? copy_->borrowed_bytes() : 0;
    made_.plan.additions.given_tree = {};
    return std::move(made_);
  }

  Spare launch_spare(SandboxReport& report) {
    Spare spare;
    probe(report);
    start(report, [&] { start_for_pool(spare, report); });
    spare.launched = std::move(made_);
    return spare;
  }

  Shape shape() {
    SandboxReport unused;
    probe(unused);
    return made_.backend->shape(made_.plan);
  }

  Preview preview() const { return made_.backend->preview(policy_, survey_); }

 private:
  struct Fifos {
    BypassFifo output;
    BypassFifo input;
  };
  struct Shared {
    os::Pipe output;
    os::Pipe input;
  };

  void probe(SandboxReport& report) {
    policy::Plan& plan = made_.plan = made_.backend->probe(policy_, survey_, report);
    made_.shared_copy.reset();
    // Otherwise a fork's tree is asked for while its container starts.
    auto given = additions_.given_tree && plan.copy_owner ? additions_.given_tree() : nullptr;
    if (given) plan.additions.given_tree = [given] { return given; };
    made_.shared_copy = workspace::SharedCopy::for_plan(
        plan, given.get(), [this]() -> auto& { return listed_copy(); }, stop_);
    plan.setup.has_overlays = made_.shared_copy != nullptr;
    if (made_.shared_copy) plan.shared_copy = made_.shared_copy->folder();
  }

  workspace::ScratchCopy& listed_copy() {
    return copy_ ? *copy_ : copy_.emplace(made_.plan, stop_);
  }

  void start(SandboxReport& report, const std::function<void()>& attempt) {
    for (;; probe(report)) {
      try {
        made_.channel.reset();
        return removing_on_failure(report, attempt);
      } catch (const StartFailure& failure) {
        made_.backend->diagnose(made_.plan, failure);
      }
    }
  }

  void removing_on_failure(SandboxReport& report, const std::function<void()>& work) {
    try {
      work();
    } catch (const std::exception& error) {
      const auto* failure = dynamic_cast<const StartFailure*>(&error);
      const bool hung = failure != nullptr && failure->hung();
      if (made_.remove(hung ? Health::silent : Health::starting) != Cleanup::confirmed)
        report.cleanup = Cleanup::unconfirmed;
      throw;
    }
  }

  Fifos start_container(SandboxReport& report) {
    const policy::Plan& plan = made_.plan;
    Fifos fifos{{plan, policy::inside::fifo}, {plan, policy::inside::input_fifo}};
    if (stop_.stop_requested()) throw Interrupted();
    report.id = plan.id;
    made_.channel = made_.backend->start(plan);
    return fifos;
  }

  Handshake send_setup() {
    policy::Plan& plan = made_.plan;
    if (made_.gateway) plan.setup.home_files.merge(made_.gateway->files());
    return {*made_.channel, plan, stop_};
  }

  /// An engine needs a tenth of a second or more. These use that time.
  void while_starting() {
    made_.backend->while_starting();
    if (made_.plan.setup.volumes().empty()) return;
    workspace::ScratchCopy& copy = listed_copy();
    if (additions_.tracks_changes && made_.plan.mode() == Mode::scratch)
      made_.manifest = copy.new_manifest(made_.plan, stop_);
    copy.compare_with(made_.shared_copy, made_.manifest.get());
  }

  Shared accept(Handshake& handshake, const protocol::Attestation& found, Fifos fifos,
                SandboxReport& report) {
    made_.backend->assess(made_.plan, found, report);
    for (const std::string& alias : found.missing_aliases)
      made_.plan.warnings.push_back(policy::missing_alias_warning(alias));
    made_.net_namespace = found.net_namespace;
    Shared shared{fifos.output.take_if_shared(found), fifos.input.take_if_shared(found)};
    handshake.accept({static_cast<bool>(shared.output.read), copy_ ? copy_->borrowed_bytes() : 0,
                      static_cast<bool>(shared.input.read), made_.manifest != nullptr});
    return shared;
  }

  void get_ready(Handshake& handshake, const protocol::Attestation& found, Fifos fifos,
                 SandboxReport& report) {
    SandboxReport assessed = report;
    Shared shared = accept(handshake, found, std::move(fifos), assessed);
    if (copy_) handshake.send_tree(*copy_, made_.manifest.get(), std::move(shared.output.write));
    made_.fifo = std::move(shared.output.read);
    made_.input_fifo = std::move(shared.input.write);
    report = std::move(assessed);
  }

  void start_for_run(SandboxReport& report) {
    Fifos fifos = start_container(report);
    Handshake handshake = send_setup();
    while_starting();
    get_ready(handshake, handshake.attest(), std::move(fifos), report);
  }

  void start_for_pool(Spare& spare, SandboxReport& report) {
    policy::Plan& plan = made_.plan;
    spare.shape = made_.backend->shape(plan);
    spare.handover = {.id = plan.id, .in_use = backend::keep_in_use(plan.id)};
    if (!spare.handover.in_use) os::throw_errno("cannot mark the container as in use");
    plan.labels["cordon.owner"] = host::process_token_with_network();
    plan.setup.waits_in_pool = true;
    Fifos fifos = start_container(report);
    Handshake handshake = send_setup();
    made_.backend->while_starting();
    Shared shared = accept(handshake, handshake.attest(), std::move(fifos), report);
    spare.handover.fifo = std::move(shared.output);
    spare.handover.input_fifo = std::move(shared.input);
  }

  /// The container is held to this run's own plan, just as a new one is. Nothing has run in it, so
  /// any doubt costs only a cold start.
  bool take_from_pool(SandboxReport& report) {
    if (additions_.service_of || additions_.given_tree ||
        (additions_.packages && additions_.packages->layers.empty()))
      return false;
    const std::string project = additions_.host_path;
    made_.lease = Lease::take(
        project.empty() ? policy_.workspace.native() : project,
        [this] { return made_.backend->shape(made_.plan); }, stop_);
    if (!made_.lease) return false;
    Handover& given = made_.lease->handover;
    made_.channel = std::move(made_.lease->channel);
    made_.plan.id = made_.plan.labels["cordon.run"] = given.id;
    try {
      Handshake handshake = send_setup();
      while_starting();
      get_ready(handshake, handshake.attest_promptly(),
                {{policy::inside::fifo, std::move(given.fifo)},
                 {policy::inside::input_fifo, std::move(given.input_fifo)}},
                report);
    } catch (const std::exception& error) {
      if (!stop_.stop_requested()) made_.lease->reject(error.what());
      made_.channel.reset();
      made_.lease.reset();
      copy_.reset();
      made_.manifest.reset();
      if (stop_.stop_requested()) throw Interrupted();
      probe(report);
      return false;
    }
    report.id = given.id;
    report.pooled = true;
    return true;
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

Cleanup Launched::remove(Health health) {
  const auto cleanup = guarded([&] { return backend->remove(plan, channel.get(), health); });
  lease.reset();
  return cleanup ? *cleanup : Cleanup::unconfirmed;
}

bool Launched::leave_to_pool() {
  if (!lease || !lease->pool_lives()) return false;
  channel->link().close_output();
  lease.reset();
  return true;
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

Spare launch_spare(const Policy& policy, const policy::Additions& additions, SandboxReport& report,
                   const std::stop_token& stop) {
  return Launcher(policy, additions, stop).launch_spare(report);
}

Shape shape_of(const Policy& policy, const policy::Additions& additions,
               const std::stop_token& stop) {
  return Launcher(policy, additions, stop).shape();
}

Preview preview(const Policy& policy, const std::stop_token& stop,
                const policy::Additions& additions) {
  return Launcher(policy, additions, stop).preview();
}

}  // namespace cordon::sandbox
