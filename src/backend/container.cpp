#include "backend/container.hpp"

#include <thread>

#include "backend/argv.hpp"
#include "backend/replies.hpp"
#include "host/environment.hpp"
#include "host/log.hpp"
#include "text/strings.hpp"

namespace cordon::backend {

using namespace std::chrono_literals;
using os::Clock;

Container::Container(const policy::Plan& plan, std::optional<EngineFacts> engine,
                     const host::Argv& argv)
    : engine_(std::move(engine)),
      run_id_(plan.id),
      has_volume_(plan.mode() == Mode::scratch),
      channel_({.argv = argv, .cwd = host::cache_folder()}) {
  log::debug(cat("running ", join(argv, " ")));
}

Container::~Container() {
  remove(Health::starting);
}

Cleanup Container::remove(Health health) {
  if (!cleanup_) {
    try {
      cleanup_ = remove_once(health);
    } catch (const std::exception&) {
      cleanup_ = Cleanup::unconfirmed;
    }
  }
  return *cleanup_;
}

Cleanup Container::remove_once(Health health) {
  channel_.wait(Clock::now());
  const bool was_answering = health == Health::answering && !channel_.has_ended();
  if (!engine_) {
    // On the host nothing but the supervisor ends the command, so it must get the time for that.
    channel_.resume();
    const bool ended_tree = channel_.hang_up(Clock::now() + 5s) == 0;
    channel_.kill();
    return ended_tree ? Cleanup::confirmed : Cleanup::unconfirmed;
  }
  // Deleting a large scratch copy takes a while. A silent client gets a moment to say why.
  const auto patience = health == Health::silent && !channel_.has_ended() ? 0s
                        : was_answering && has_volume_                    ? 60s
                                                                          : 5s;
  const auto status = channel_.hang_up(Clock::now() + patience);
  // With --rm, the client exits with the supervisor's 0 only after it has seen the removal.
  // Podman logs a failure of that step and exits with 0 all the same.
  if (was_answering && status == 0 && gist(channel_.complaints()).empty()) {
    return Cleanup::confirmed;
  }
  channel_.kill();
  return force_remove(*engine_, run_id_);
}

Cleanup force_remove(const EngineFacts& engine, const std::string& run_id) {
  const auto deadline = Clock::now() + 10s;
  const auto ask_in_time = [&](const host::Argv& arguments) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
    return ask(engine, arguments, {.timeout = std::max(left, 2000ms)});
  };
  const std::string container = container_name(run_id);
  // The engine's own removal may be under way, in which case this one fails and that one ends it.
  while (ask_in_time(remove_arguments(engine, container)).status) {
    auto left = ask_in_time({"ps", "--all", "--quiet", "--filter=name=" + container});
    if (left.ok() && trim(left.out).empty()) {
      left = ask_in_time(list_arguments(engine, Listed::volumes));
      auto volumes = parse_list(left.out);
      std::erase_if(volumes, [&](const auto& volume) { return volume.run_id != run_id; });
      if (left.ok() && volumes.empty()) return Cleanup::confirmed;
      for (const auto& volume : volumes) ask_in_time({"volume", "rm", volume.name});
    }
    if (!left.ok() || Clock::now() >= deadline) break;
    std::this_thread::sleep_for(50ms);
  }
  return Cleanup::unconfirmed;
}

}  // namespace cordon::backend
