// A container, through the client of Podman or Docker.
#include <set>

#include "backend/engine/argv.hpp"
#include "backend/engine/engines.hpp"
#include "backend/engine/images.hpp"
#include "backend/engine/removal.hpp"
#include "backend/engine/replies.hpp"
#include "backend/engine/service_files.hpp"
#include "backend/kinds.hpp"
#include "backend/leftovers.hpp"
#include "base/host/environment.hpp"
#include "base/host/files.hpp"
#include "base/host/supervisor_file.hpp"
#include "base/text/strings.hpp"
#include "policy/enforcement.hpp"

namespace cordon::backend {
namespace {

using os::Clock;

bool lost_own_file(const policy::Plan& plan) {
  return any_of(plan.binds, [](const auto& entry) {
    return entry.second.role == policy::Bind::Role::own && !host::status_of(entry.second.source);
  });
}

/// Starts on cached facts, and asks the engine only after a failure. It tries again only if the
/// answers then describe a start that it has not tried.
class EngineBackend : public Backend {
 public:
  EngineBackend(EngineFacts known, std::stop_token stop)
      : engine_(std::move(known)), stop_(std::move(stop)) {}

  policy::Plan probe(const Policy& policy, const Survey& survey, SandboxReport& report) override {
    if (!last_failure_) begin(policy, survey, report);
    for (Freshness freshness = last_failure_ ? Freshness::probed : Freshness::cached;;
         freshness = Freshness::probed) {
      policy::Plan plan = make_plan(freshness, report);
      try {
        if (plan.needs_prepared_image)
          plan.run_image = prepared_image(engine_, plan, freshness, stop_).id;
      } catch (const Refusal&) {
        // The engine or the image that it starts from may have gone since they were cached.
        if (freshness == Freshness::probed) throw;
        engine_ = find_engine(policy_.engine, Freshness::probed, stop_);
        continue;
      }
      const bool is_new = tried_
                              .insert(cat(engine_.program, plan.run_image, int{engine_.sees_cache},
                                          int{engine_.has_overlays}, vanished_))
                              .second;
      if (last_failure_ && (!is_new || tried_.size() > 4)) throw Refusal(*last_failure_);
      return plan;
    }
  }

  Preview preview(const Policy& policy, const Survey& survey) override {
    SandboxReport unused;
    begin(policy, survey, unused);
    policy::Plan plan = make_plan(Freshness::probed, unused);
    if (plan.needs_prepared_image) {
      // Preparing it would create a container, so until a run has done that it goes by its name.
      const std::string name = prepared_image_name(plan);
      plan.run_image = recall_image(engine_, name).value_or(ImageFacts{.id = name}).id;
    }
    return {run_argv(plan, engine_), plan.policy, plan.warnings};
  }

  std::unique_ptr<Channel> start(const policy::Plan& plan) override {
    if (!plan.needs_prepared_image) host::supervisor_for(plan.image.platform).install();
    for (const auto& [path, content] : plan.generated) host::ensure_file(path, content, 0644);
    for (const auto& [path, target] : plan.generated_links) host::ensure_link(path, target);
    watch_.emplace(engine_, plan.id);
    return std::make_unique<Channel>(
        host::Command{.argv = with_removal(plan, engine_, run_argv(plan, engine_)),
                      .cwd = host::cache_folder()},
        plan.additions.service_of ? plan.additions.service_of->owners_input : -1);
  }

  std::vector<std::string> shape(const policy::Plan& plan) const override {
    return container_shape(plan, host_, engine_);
  }

  void while_starting() override {
    inspection_.reset();
    if (name_may_have_moved_) inspection_.emplace(engine_, image_name(), stop_);
  }

  void assess(policy::Plan& plan, const protocol::Attestation& found,
              SandboxReport& report) override {
    overlays_worked_ = found.overlays_work;
    if (inspection_ && inspection_->finish().value_or(ImageFacts()).id != plan.image.id)
      throw StartFailure("the image changed during the start");
    inspection_.reset();
    if (plan.setup.has_overlays && !found.overlays_work)
      throw StartFailure("its overlays do not behave as a copy does");
    policy::assess(plan, host_, engine_, found, report);
    if (plan.setup.asks_for_capable_programs) {
      remember_capable_programs(plan.image.id, found.capable_programs);
      if (!found.capable_programs.empty())
        throw StartFailure("the image has programs with file capabilities");
    }
    is_gvisor_ = found.is_gvisor;
    if (blindness_is_new_ || blindness_is_doubted_ || overlays_failed_)
      remember_engine(policy_.engine, engine_);
    fifo_.reset();
    input_fifo_.reset();
  }

  void diagnose(const policy::Plan& plan, const StartFailure& failure) override {
    inspection_.reset();
    last_failure_.emplace(
        Code::start_failed, cat(engine_.name(), " did not start the container: ", failure.what()),
        cat("run 'cordon doctor",
            policy_.network == Network::none ? "" : cat(" --network ", to_string(policy_.network)),
            "' to find the cause"));
    if (failure.hung()) {
      forget_engine(policy_.engine);
      throw Refusal(*last_failure_);
    }
    if (const auto obstacle = known_obstacle(plan, engine_, failure.what()))
      throw Refusal(*obstacle);
    const policy::Bind* bind = missing_source(plan, failure.what());
    if (bind != nullptr && bind->role != policy::Bind::Role::own) throw policy::invisible(*bind);
    if (vanished_ == 0 && lost_own_file(plan)) {
      ++vanished_;  // That says nothing of the engine, and the next try writes it again.
    } else if (bind != nullptr) {
      engine_.sees_cache = false;
      blindness_is_new_ = true;
    } else {
      engine_ = find_engine(policy_.engine, Freshness::probed, stop_);
      overlays_failed_ = overlays_failed_ || (plan.setup.has_overlays && !overlays_worked_);
    }
  }

  std::unique_ptr<Backend> for_service(const std::stop_token& stop) const override {
    return engine_backend(engine_, stop);
  }

  std::optional<Ending> cause_of_loss() override {
    if (!is_gvisor_) return std::nullopt;
    return Lost{
        "the sandbox went away, as under gVisor it also does when it passes --memory or --pids"};
  }

  Cleanup remove(const policy::Plan& plan, Channel* started, Health health) override {
    const Cleanup cleanup =
        started == nullptr ? Cleanup::confirmed : remove_started(plan, *started, health);
    if (watch_ && cleanup == Cleanup::confirmed) watch_->container_has_gone();
    watch_.reset();
    return cleanup;
  }

  Cleanup remove_by_id(const std::string& id) override {
    const bool has_gone = remove_from_engine(engine_, id) && end_stray_start(id);
    if (has_gone) delete_lost_states(engine_, policy_);
    return has_gone ? Cleanup::confirmed : Cleanup::unconfirmed;
  }

  std::vector<Listed> list() override { return list_in_engine(engine_, stop_); }

  std::string program() const override { return engine_.program; }

 private:
  Cleanup remove_started(const policy::Plan& plan, Channel& channel, Health health) {
    channel.wait(Clock::now());
    const bool was_answering = health == Health::answering && !channel.has_ended();
    // Deleting a large scratch copy takes a while. A silent client gets a moment to say why.
    const auto patience = health == Health::silent && !channel.has_ended() ? 0ms
                          : was_answering && !plan.setup.volumes().empty() ? 3 * host::probe_time()
                                                                           : host::probe_time() / 4;
    const auto status = channel.hang_up(Clock::now() + patience);
    // With --rm, the client exits with the supervisor's 0 only after it has seen the removal.
    // Podman logs a failure of that step and exits with 0 all the same.
    if (was_answering && status == 0 && gist(channel.errors()).empty()) return Cleanup::confirmed;
    channel.kill();
    return remove_by_id(plan.id);
  }

  std::string image_name() const { return policy_.image.value_or(policy::host_image); }

  void begin(const Policy& policy, const Survey& survey, SandboxReport& report) {
    policy_ = policy;
    host_ = survey();
    report.image = image_name();
    engine_ = find_engine(policy_.engine, Freshness::cached, stop_);
    if (host_.additions.service_of) name_volumes(*host_.additions.service_of);
  }

  void name_volumes(policy::ServiceOf& service) const {
    if (service.volumes.empty()) return;
    const auto mounts =
        ask(engine_,
            {"container", "inspect", "--format={{json .Mounts}}", container_name(service.owner_id)},
            {.stop = stop_});
    for (auto& volume : service.volumes) {
      volume.name = parse_volume_at(mounts.out, volume.owners_path);
      if (volume.name.empty()) throw engine_fault(engine_.program, mounts);
    }
  }

  policy::Plan make_plan(Freshness freshness, SandboxReport& report) {
    report.engine = engine_.name();
    std::optional<ImageFacts> image;
    if (image_name() != policy::host_image && freshness == Freshness::cached)
      image = recall_image(engine_, image_name());
    name_may_have_moved_ = image && !is_still_named(engine_, image_name(), *image);
    if (!image) {
      image = image_name() == policy::host_image
                  ? host_image(engine_, freshness, stop_)
                  : require_image(engine_, image_name(), policy_.pull, stop_);
    }
    if (host_.additions.service_of) image->capable_programs = recall_capable_programs(image->id);
    host_.supervisor_path = host::supervisor_for(image->platform).path();
    host_.run_id = host::new_id();
    host_.fifo_path = fifo_.emplace().get();
    host_.input_fifo_path = input_fifo_.emplace().get();
    // Covers need the cache. Rather than refuse them on an old failure, see if that still holds.
    if (!engine_.sees_cache && !engine_.remote && !blindness_is_new_ &&
        !host_.tree.replaced_files.empty())
      engine_.sees_cache = blindness_is_doubted_ = true;
    if (overlays_failed_) engine_.has_overlays = false;
    policy::Plan plan = policy::make_plan(policy_, host_, engine_, *image);
    report.image_id = plan.image.id;
    report.user = plan.user;
    return plan;
  }

  EngineFacts engine_;
  std::stop_token stop_;
  Policy policy_;
  policy::HostFacts host_;
  std::set<std::string> tried_;
  std::optional<Refusal> last_failure_;
  bool name_may_have_moved_ = false;
  bool is_gvisor_ = false;
  std::optional<Inspection> inspection_;
  std::optional<LeftoverWatch> watch_;
  /// That the engine does not see the cache is remembered only once a start has borne it out.
  bool blindness_is_new_ = false;
  bool blindness_is_doubted_ = false;
  bool overlays_failed_ = false;  ///< That too is remembered only once a start without has worked.
  bool overlays_worked_ = false;
  int vanished_ = 0;  ///< The starts during which somebody emptied the cache.
  std::optional<host::TemporaryPath> fifo_;
  std::optional<host::TemporaryPath> input_fifo_;
};

}  // namespace

std::unique_ptr<Backend> engine_backend(policy::EngineFacts known, const std::stop_token& stop) {
  return std::make_unique<EngineBackend>(std::move(known), stop);
}

}  // namespace cordon::backend
