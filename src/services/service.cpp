// One service.
#include "base/host/capture.hpp"
#include "base/host/stop.hpp"
#include "base/text/strings.hpp"
#include "base/text/units.hpp"
#include "base/text/utf8.hpp"
#include "policy/validate.hpp"
#include "project/services.hpp"
#include "services/services.hpp"

namespace cordon::services {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds lifetime = 24h * 365;

milliseconds time_until(os::Clock::time_point deadline) {
  return std::max(1ms, std::chrono::ceil<milliseconds>(deadline - os::Clock::now()));
}

std::string death_of(const Result& result, bool was_ready = false) {
  if (const auto* refused = std::get_if<NotStarted>(&result.ending))
    return cat("did not start: ", refused->reason.message, "; ", refused->reason.remedy);
  return cat(describe(result.ending),
             was_ready            ? " during the run"
             : result.succeeded() ? "; its command must stay in the foreground"
                                  : "",
             result.sandbox.limit == Limit::memory ? "; --memory raises its limit" : "");
}

}  // namespace

RunningService::RunningService(const sandbox::Session& owner, project::Service service,
                               Policy policy, policy::Additions additions,
                               std::vector<std::string> texts,
                               std::function<void(const RunningService&)> on_change)
    : service_(std::move(service)),
      policy_(std::move(policy)),
      additions_(std::move(additions)),
      texts_(std::move(texts)),
      on_change_(std::move(on_change)),
      report_{.name = service_.name},
      thread_([this, &owner] {
        try {
          run(owner);
        } catch (const std::exception& error) {
          Reason reason = reason_of(error);
          const auto& folders = service_.writable;
          if (any_of(folders, [&](const auto& folder) { return contains(reason.message, folder); }))
            reason.remedy = "change its 'writable'; on the host image, a folder in /usr must exist";
          fail(death_of({.ending = NotStarted{reason}}), reason);
        }
        session_.close();
        const std::lock_guard lock(mutex_);
        is_done_ = true;
        changed_.notify_all();
      }) {}

Request RunningService::request_for(std::vector<std::string> argv) const {
  const std::string& own = session_.plan().image.workdir;
  const bool has_own_image = service_.image.value_or(policy::host_image) != policy::host_image;
  return {.argv = std::move(argv),
          .workdir = service_.sees_workspace ? ""
                     : has_own_image         ? policy::normal_target("/" + own)
                                             : policy::inside::home,
          .env = service_.env};
}

void RunningService::run(const sandbox::Session& owner) {
  session_.open(policy_, stop_.get_token(), additions_, &owner);
  const policy::ImageFacts image = service_.image ? session_.plan().image : policy::ImageFacts();
  const auto argv =
      project::argv_of(service_, service_.entrypoint.value_or(image.entrypoint),
                       service_.entrypoint ? std::vector<std::string>() : image.command);
  if (argv.empty())
    return fail("has no command, and none is known of its image; add 'command' or 'entrypoint'");
  const Readiness wanted = readiness_of(service_, image, texts_);
  std::jthread prober;
  const auto keep = [this](Stream /*stream*/, std::string_view bytes) {
    const std::lock_guard lock(mutex_);
    host::keep_tail(report_.log, bytes);
    return true;
  };
  const auto probe = [&] {
    prober = std::jthread([&](const std::stop_token& stop) { await_readiness(wanted, stop); });
  };
  // The queue's command is the supervisor's own child, so its death is seen at once.
  const Result result =
      session_.run(request_for(argv), {.on_output = keep, .on_started = probe}, stop_.get_token(),
                   {.longest = lifetime, .grace = 0ms, .on_ended = [this] { has_ended_ = true; }});
  prober = {};
  {
    const std::lock_guard lock(mutex_);
    report_.sandbox.limit = result.sandbox.limit;
  }
  const auto* refused = std::get_if<NotStarted>(&result.ending);
  if (refused != nullptr && refused->reason.code == Code::command_not_found) {
    Reason reason = refused->reason;
    reason.remedy =
        "check its 'command', and that its image has that outside its 'writable' folders";
    return fail(death_of({.ending = NotStarted{reason}}), reason);
  }
  fail(death_of(result, report().status == ServiceReport::Status::ready),
       refused != nullptr ? std::optional(refused->reason) : std::nullopt);
}

Result RunningService::await_port(std::uint16_t port, milliseconds time,
                                  const std::stop_token& stop) {
  return session_.run({.argv = {"ready"}}, {}, stop,
                      {.is_lasting = true, .longest = time, .grace = 0ms, .awaited_port = port});
}

void RunningService::await_readiness(const Readiness& wanted, const std::stop_token& stop) {
  const milliseconds allowed = std::min(wanted.timeout, policy_.limits.timeout);
  const auto deadline = os::Clock::now() + allowed;
  const auto give_up = [&](const std::string& why) {
    if (stop.stop_requested() || has_ended_ || !session_.is_open()) return;
    fail(cat("was not ready in ", format_duration(allowed), ": ", why,
             "; 'ready' sets what to wait for, and its 'timeout' how long"));
  };
  std::uint16_t listened_at = 0;
  // Without a port, it waits only for the processes to rest.
  for (const std::uint16_t port :
       wanted.ports.empty() ? std::vector<std::uint16_t>{0} : wanted.ports) {
    if (!await_port(port, time_until(deadline), stop).succeeded())
      return give_up(cat("it does not listen at port ", port));
    listened_at = port;
  }

  const host::StopFd stopped(stop);
  std::string last_answer = "did not end";
  for (milliseconds pause = 20ms; !wanted.command.empty(); pause = std::min(pause * 3 / 2, 500ms)) {
    const Result result = session_.run(request_for(wanted.command), {}, stop,
                                       {.is_lasting = true,
                                        .longest = std::min(time_until(deadline), wanted.each_try),
                                        .grace = 0ms});
    if (result.succeeded()) break;
    const std::string said(trim(last_characters(result.out.text() + result.err.text(), 300)));
    if (!std::holds_alternative<TimedOut>(result.ending))
      last_answer = cat(describe(result.ending), said.empty() ? "" : cat(" (", said, ")"));
    if (os::wait_readable(stopped.get(), std::min(deadline, os::Clock::now() + pause)) ||
        os::Clock::now() >= deadline)
      return give_up(cat("its ", wanted.command_name, " ", last_answer));
  }
  const auto soon = std::min(deadline, os::Clock::now() + 15s);
  for (const std::uint16_t port : wanted.likely_ports) {
    if (await_port(port, time_until(soon), stop).succeeded()) listened_at = port;
  }
  {
    const std::lock_guard lock(mutex_);
    if (has_ended_ || stop.stop_requested() || stop_.stop_requested()) return;
    report_.status = ServiceReport::Status::ready;
    port_ = listened_at;
    report_.ready_after = std::chrono::duration_cast<milliseconds>(os::Clock::now() - began_);
  }
  on_change_(*this);
}

/// What follows a request to stop is no failure.
void RunningService::fail(const std::string& what, const std::optional<Reason>& reason) {
  {
    const std::lock_guard lock(mutex_);
    if (stop_.request_stop()) {
      report_.status = ServiceReport::Status::failed;
      report_.detail = what;
      refusal_ = reason;
    }
  }
  on_change_(*this);
}

void RunningService::catch_up(bool after_failure) {
  // The supervisor's frames come in order, and this one follows all that its processes were doing.
  const Result probe = await_port(after_failure ? port_ : 0, 5s, stop_.get_token());
  if (std::holds_alternative<TimedOut>(probe.ending) && !has_ended_ && after_failure && port_ != 0)
    return fail(cat("stopped listening at port ", port_, " during the run"));
  if (!has_ended_ && session_.is_open()) return;
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return is_done_; });
}

ServiceReport RunningService::report() const {
  const std::lock_guard lock(mutex_);
  ServiceReport report = report_;
  report.log = valid_utf8(report.log.substr(unfinished_prefix(report.log)));
  // Until it is open, the launch writes to its report.
  if (is_done_ || report.status != ServiceReport::Status::stopped)
    report.sandbox = session_.report();
  report.sandbox.limit = report_.sandbox.limit;
  return report;
}

std::optional<Reason> RunningService::refusal() const {
  const std::lock_guard lock(mutex_);
  return refusal_;
}

Cleanup RunningService::close() {
  request_stop();
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return is_done_; });
  return session_.report().cleanup;
}

}  // namespace cordon::services
