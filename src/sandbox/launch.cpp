#include "sandbox/launch.hpp"

#include <unistd.h>

#include <set>

#include "backend/argv.hpp"
#include "backend/own_images.hpp"
#include "backend/replies.hpp"
#include "host/environment.hpp"
#include "host/files.hpp"
#include "host/links.hpp"
#include "host/supervisor_file.hpp"
#include "policy/aliases.hpp"
#include "policy/enforcement.hpp"
#include "policy/validate.hpp"
#include "sandbox/handshake.hpp"
#include "text/strings.hpp"
#include "workspace/moved_mounts.hpp"
#include "workspace/survey.hpp"
#include "workspace/workspace.hpp"

namespace cordon::sandbox {
namespace {

using Health = backend::Container::Health;

Policy resolve_with_workspace(const Policy& policy) {
  Policy resolved = policy::resolve(policy);
  resolved.workspace = workspace::find_workspace(policy.workspace);
  for (std::filesystem::path& toolchain : resolved.toolchains) {
    toolchain = policy::normal_target(fs::absolute(toolchain));
  }
  return resolved;
}

host::Argv host_argv() {
  return {host::supervisor_path(), "host"};
}

Launched launch_on_host(const Policy& policy, SandboxReport& report, const std::stop_token& stop) {
  report.user = User{::geteuid(), ::getegid()};
  report.enforcement = Enforcement::none;
  Launched launched{.plan = policy::make_host_plan(policy, host::all_variables())};
  host::install_supervisor();
  launched.container =
      std::make_unique<backend::Container>(launched.plan, std::nullopt, host_argv());
  try {
    Handshake handshake(*launched.container, launched.plan, stop);
    handshake.attest();
    handshake.accept();
  } catch (const StartFailure& failure) {
    throw Refusal(Code::start_failed, cat("the supervisor did not start: ", failure.what()),
                  "set XDG_CACHE_HOME to a folder from which programs may run");
  }
  return launched;
}

bool lost_own_file(const policy::Plan& plan) {
  return std::any_of(plan.binds.begin(), plan.binds.end(), [](const auto& entry) {
    return entry.second.role == policy::Bind::Role::own && !host::status_of(entry.second.source);
  });
}

class Launcher {
 public:
  Launcher(Policy policy, const policy::Additions& additions, SandboxReport& report,
           std::stop_token stop)
      : policy_(std::move(policy)),
        report_(report),
        stop_(std::move(stop)),
        host_(workspace::survey(policy_, stop_)) {
    report_.image = image_name();
    host_.additions = additions;
    host_.mounts_in_workspace = workspace::find_mounts_in_workspace(policy_, host_, stop_);
  }

  /// Starts on cached facts, and asks the engine only after a failure. It tries again only if the
  /// answers then describe a start that it has not tried.
  Launched launch() {
    engine_ = backend::find_engine(policy_.engine, backend::Freshness::cached, stop_);
    std::set<std::string> tried;
    std::optional<Refusal> last_failure;
    for (backend::Freshness freshness = backend::Freshness::cached;;
         freshness = backend::Freshness::probed) {
      policy::Plan plan = make_plan(freshness);
      try {
        if (plan.needs_prepared_image)
          plan.run_image = backend::prepared_image(engine_, plan, freshness, stop_).id;
      } catch (const Refusal&) {
        // The engine or the image that it starts from may have gone since they were cached.
        if (freshness == backend::Freshness::probed) throw;
        engine_ = backend::find_engine(policy_.engine, backend::Freshness::probed, stop_);
        continue;
      }
      const bool is_new =
          tried.insert(cat(engine_.program, plan.run_image, int{engine_.sees_cache}, vanished_))
              .second;
      if (last_failure && (!is_new || tried.size() > 4)) throw Refusal(*last_failure);
      try {
        auto container = start(plan);
        if (blindness_is_new_ || blindness_is_doubted_)
          backend::remember_engine(policy_.engine, engine_);
        return {std::move(plan), host_.tree, std::move(container)};
      } catch (const StartFailure& failure) {
        last_failure = diagnose(plan, failure);
      }
    }
  }

  Preview preview() {
    engine_ = backend::find_engine(policy_.engine, backend::Freshness::cached, stop_);
    policy::Plan plan = make_plan(backend::Freshness::probed);
    if (plan.needs_prepared_image) {
      // Preparing it would create a container, so until a run has done that it goes by its name.
      const std::string name = backend::prepared_image_name(plan);
      plan.run_image =
          backend::recall_image(engine_, name).value_or(backend::ImageFacts{.id = name}).id;
    }
    return {backend::run_argv(plan, engine_), plan.policy, plan.warnings};
  }

 private:
  std::string image_name() const { return policy_.image.value_or(policy::host_image); }

  policy::Plan make_plan(backend::Freshness freshness) {
    report_.engine = engine_.name();
    std::optional<backend::ImageFacts> image;
    if (image_name() != policy::host_image && freshness == backend::Freshness::cached) {
      image = backend::recall_image(engine_, image_name());
    }
    name_may_have_moved_ = image.has_value();
    if (!image) {
      image = image_name() == policy::host_image
                  ? backend::host_image(engine_, freshness, stop_)
                  : backend::require_image(engine_, image_name(), policy_.pull, stop_);
    }
    host_.run_id = host::new_id();
    host_.fifo_path = fifo_.emplace().get();
    // Covers need the cache. Rather than refuse them on an old failure, see if that still holds.
    if (!engine_.sees_cache && !engine_.remote && !blindness_is_new_ &&
        !host_.tree.replaced_files.empty())
      engine_.sees_cache = blindness_is_doubted_ = true;
    policy::Plan plan = policy::make_plan(policy_, host_, engine_, *image);
    report_.image_id = plan.image_id;
    report_.user = plan.user;
    return plan;
  }

  std::unique_ptr<backend::Container> start(policy::Plan& plan) {
    if (!plan.needs_prepared_image) host::install_supervisor();
    for (const auto& [path, content] : plan.generated) host::ensure_file(path, content, 0644);
    for (const auto& [path, target] : plan.generated_links) host::ensure_link(path, target);
    BypassFifo fifo(plan);
    if (stop_.stop_requested()) throw Interrupted();
    report_.id = plan.id;
    auto container =
        std::make_unique<backend::Container>(plan, engine_, backend::run_argv(plan, engine_));
    try {
      Handshake handshake(*container, plan, stop_);
      // The engine needs a tenth of a second or more. These two use that time.
      std::optional<backend::Inspection> inspection;
      if (name_may_have_moved_) inspection.emplace(engine_, image_name(), stop_);
      if (plan.setup.receive_tree && !copy_) copy_.emplace(plan, stop_);

      const protocol::Attestation found = handshake.attest();
      if (inspection && inspection->finish().value_or(backend::ImageFacts()).id != plan.image_id) {
        throw StartFailure("the image changed during the start");
      }
      report_.unenforced = policy::assess(plan, host_, engine_, found);
      for (const std::string& alias : found.missing_aliases)
        plan.warnings.push_back(policy::missing_alias_warning(alias));
      handshake.accept(fifo.take_if_shared(found), copy_ ? copy_->borrowed_bytes() : 0);
      if (copy_) handshake.send_tree(*copy_);
      report_.enforcement = report_.unenforced.empty() ? Enforcement::full : Enforcement::partial;
      return container;
    } catch (const std::exception& error) {
      const auto* failure = dynamic_cast<const StartFailure*>(&error);
      const bool hung = failure != nullptr && failure->hung();
      if (container->remove(hung ? Health::silent : Health::starting) != Cleanup::confirmed) {
        report_.cleanup = Cleanup::unconfirmed;
      }
      throw;
    }
  }

  /// Throws if the cause is certain. Otherwise returns what to say if another try is pointless.
  Refusal diagnose(const policy::Plan& plan, const StartFailure& failure) {
    Refusal refusal(
        Code::start_failed, cat(engine_.name(), " did not start the container: ", failure.what()),
        cat("run 'cordon doctor",
            policy_.network == Network::none ? "" : cat(" --network ", to_string(policy_.network)),
            "' to find the cause"));
    if (failure.hung()) {
      backend::forget_engine(policy_.engine);
      throw Refusal(refusal);
    }
    if (const auto obstacle = backend::known_obstacle(plan, engine_, failure.what()))
      throw Refusal(*obstacle);
    const policy::Bind* bind = backend::missing_source(plan, failure.what());
    if (bind != nullptr && bind->role != policy::Bind::Role::own) throw policy::invisible(*bind);
    if (vanished_ == 0 && lost_own_file(plan)) {
      ++vanished_;  // That says nothing of the engine, and the next try writes it again.
    } else if (bind != nullptr) {
      engine_.sees_cache = false;
      blindness_is_new_ = true;
    } else {
      engine_ = backend::find_engine(policy_.engine, backend::Freshness::probed, stop_);
    }
    return refusal;
  }

  Policy policy_;
  SandboxReport& report_;
  std::stop_token stop_;
  policy::HostFacts host_;
  backend::EngineFacts engine_;
  bool name_may_have_moved_ = false;
  /// That the engine does not see the cache is remembered only once a start has borne it out.
  bool blindness_is_new_ = false;
  bool blindness_is_doubted_ = false;
  int vanished_ = 0;  ///< The starts during which somebody emptied the cache.
  std::optional<host::TemporaryPath> fifo_;
  std::optional<workspace::ScratchCopy> copy_;
};

}  // namespace

Policy policy_for(const Policy& policy, const Request& request) {
  Policy narrowed = policy::narrowed_for(policy, request);
  narrowed.workspace = workspace::find_workspace(narrowed.workspace);
  workspace::check_workdir(narrowed.workspace, request.workdir);
  return narrowed;
}

Launched launch(const Policy& policy, const policy::Additions& additions, SandboxReport& report,
                const std::stop_token& stop) {
  Policy resolved = resolve_with_workspace(policy);
  report.mode = resolved.mode;
  report.network = resolved.mode == Mode::danger_full_access ? Network::host : resolved.network;
  if (stop.stop_requested()) throw Interrupted();
  if (resolved.mode == Mode::danger_full_access) return launch_on_host(resolved, report, stop);
  return Launcher(std::move(resolved), additions, report, stop).launch();
}

Preview preview(const Policy& policy, const std::stop_token& stop,
                const policy::Additions& additions) {
  Policy resolved = resolve_with_workspace(policy);
  if (resolved.mode == Mode::danger_full_access) {
    return {host_argv(), policy::make_host_plan(resolved, {}).policy, {}};
  }
  SandboxReport unused;
  return Launcher(std::move(resolved), additions, unused, stop).preview();
}

}  // namespace cordon::sandbox
