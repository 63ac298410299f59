#include "backend/kubernetes/pod.hpp"

#include <csignal>
#include <utility>

#include "backend/engine/argv.hpp"
#include "backend/kubernetes/job_manifest.hpp"
#include "base/host/log.hpp"
#include "base/host/stop.hpp"
#include "base/host/supervisor_file.hpp"
#include "base/text/strings.hpp"
#include "base/text/units.hpp"

namespace cordon::backend {
namespace {

using document::Value;
using os::Clock;

bool pause_for(Clock::duration time, const std::stop_token& stop) {
  return !os::wait_readable(host::StopFd(stop).get(), Clock::now() + time);
}

}  // namespace

std::chrono::seconds first_lease() {
  return std::chrono::ceil<std::chrono::seconds>(3 * host::probe_time());
}

Cleanup delete_job(const Kubectl& kubectl, const std::string& name, const std::string& ended_pod) {
  host::Argv arguments{"delete", "--cascade=foreground", "--ignore-not-found", "job/" + name};
  if (!ended_pod.empty()) append(arguments, {"pod/" + ended_pod, "--force", "--grace-period=0"});
  return kubectl.ask(arguments, {.timeout = 2 * host::probe_time()}).ok() ? Cleanup::confirmed
                                                                          : Cleanup::unconfirmed;
}

Pod::Pod(Kubectl kubectl, const policy::Plan& plan)
    : kubectl_(std::move(kubectl)),
      name_(container_name(plan.id)),
      selection_("--selector=cordon.run=" + plan.id),
      supervisor_(supervisor_of_pod(plan.policy)),
      job_(job_manifest(plan, first_lease())),
      most_wait_(plan.policy.kubernetes.wait) {
  for (const Value& container : job_["spec"]["template"]["spec"]["containers"].items())
    containers_[container["name"].text()] = {};
}

// A client takes a tenth of a second to start, so those that can start side by side.
void Pod::create(const policy::Plan& plan, const std::stop_token& stop) {
  follower_ = std::jthread(
      [this, kubectl = kubectl_](const std::stop_token& done) { follow(kubectl, done); });
  std::optional<host::Capture> context;
  if (kubectl_.context.empty())
    context.emplace(kubectl_.command({"config", "current-context"}), host::CaptureOptions());
  const Value made = document::parse(create_object(job_, stop))["metadata"];
  created_ = Clock::now();
  // The user may switch to another while the sandbox lives.
  kubectl_.namespace_name = made["namespace"].text();
  if (context) kubectl_.context = trim(context->finish().out);
  {
    const std::lock_guard lock(mutex_);
    lease_end_ = created_ + first_lease();
    is_created_ = true;
  }
  keeper_ = std::jthread([this](const std::stop_token& done) { keep_alive(done); });
  create_object(files_manifest(plan, made["uid"].text(), supervisor_.loader, supervisor_.preload),
                stop);
  const std::lock_guard lock(mutex_);
  if (!pod_.is_null()) note(Value(pod_));
}

std::string Pod::create_object(const Value& manifest, const std::stop_token& stop) {
  for (Clock::duration pause = 500ms;; pause = std::min<Clock::duration>(pause * 3 / 2, 5s)) {
    const os::Fd input = os::memory_file(document::serialize(manifest));
    // It is not cancelled, so that what it makes is known.
    const auto answer = kubectl_.ask(
        {"create", "--filename=-", "--validate=false", "--output=json"}, {.input = input.get()});
    may_exist_ = may_exist_ || answer.ok() || !answer.status;
    if (answer.ok()) return answer.out;
    const Standing standing = standing_after(answer.err);
    if (standing.kind != Standing::Kind::waiting) throw cluster_fault(answer);
    {
      const std::lock_guard lock(mutex_);
      bear(standing);
    }
    if (!pause_for(pause, stop)) throw Interrupted();
  }
}

void Pod::bear(const Standing& standing) {
  if (standing.kind == Standing::Kind::failed) throw Refusal(standing.reason);
  const bool has_cause = standing.kind == Standing::Kind::waiting;
  const auto allowed =
      has_cause ? most_wait_ : std::max<std::chrono::milliseconds>(most_wait_, first_lease());
  const std::string cause =
      standing.reason.message.empty() ? "the pod has not started" : standing.reason.message;
  if (Clock::now() >= began_ + allowed) {
    throw Refusal(Code::start_failed, cat("after ", format_duration(allowed), ", ", cause),
                  cat("raise --kube-wait", has_cause ? ", or " + standing.reason.remedy : ""));
  }
  if (standing.reason.message.empty()) return;
  if (!std::exchange(has_told_, true))
    log::info(cat("waiting up to ", format_duration(allowed), ": ", cause));
  log::progress("waiting: " + cause.substr(0, cause.find(':')));
}

std::unique_ptr<Channel> Pod::take_channel(const std::string& container,
                                           const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  Container& own = containers_.at(container);
  while (!own.channel) {
    if (stop.stop_requested()) throw Interrupted();
    bear(own.standing);
    const Standing::Kind seen = own.standing.kind;
    changed_.wait_for(lock, stop, 250ms, [&] { return own.channel || own.standing.kind != seen; });
  }
  if (has_told_) log::progress("");
  return std::move(own.channel);
}

bool Pod::is_settled() const {
  return all_of(containers_, [](const auto& entry) {
    return entry.second.client || entry.second.standing.kind == Standing::Kind::failed;
  });
}

/// For each container that has not started.
void Pod::hold_back(const Standing& standing) {
  for (auto& entry : containers_) {
    Container& container = entry.second;
    if (!container.client && container.standing.kind != Standing::Kind::failed)
      container.standing = standing;
  }
  changed_.notify_all();
}

// Each container is attached at once: only then does it end when this process does.
void Pod::note(const Value& pod) {
  pod_ = pod;
  if (!is_created_) return;
  if (const auto added = added_access(job_, pod)) {
    return hold_back({Standing::Kind::failed,
                      {Code::not_enforced, cat("the cluster has added ", *added, " to the pod"),
                       "use a namespace or a --label that its admission webhooks leave alone"}});
  }
  for (auto& [name, container] : containers_) {
    if (container.client || container.standing.kind == Standing::Kind::failed) continue;
    container.standing = standing_of(pod, name);
    if (container.standing.kind != Standing::Kind::running) continue;
    container.channel = std::make_unique<Channel>(kubectl_.command(
        {"attach", "--stdin", "--quiet", "--container=" + name, pod["metadata"]["name"].text()}));
    container.client = os::duplicate(container.channel->process());
    protocol::Link& link = container.channel->link();
    link.outbox().add_bytes(
        protocol::encode(static_cast<std::uint32_t>(supervisor_.program.size())));
    link.push();
  }
  changed_.notify_all();
}

void Pod::follow(const Kubectl& kubectl, const std::stop_token& stop) {
  host::EitherStop done(stop, {});
  std::string unread;
  const auto take = [&](std::string_view bytes) {
    unread += bytes;
    const std::lock_guard lock(mutex_);
    for (auto end = unread.find('\n'); end != std::string::npos; end = unread.find('\n')) {
      note(document::parse(unread.substr(0, end)));
      unread.erase(0, end + 1);
    }
    if (is_settled()) done.request_stop();
  };
  host::Command watch =
      kubectl.command({"get", "pods", selection_, "--watch", R"(--output=jsonpath={@}{"\n"})"});
  watch.ends_with_thread = true;
  try {
    // A server ends each watch after a while.
    for (int failures = 0;; unread.clear()) {
      const auto ended =
          host::capture(watch, {.timeout = 24h, .stop = done.token(), .on_out = take});
      failures = ended.ok() ? 0 : failures + 1;
      const Refusal fault = cluster_fault(ended);
      if (failures > (fault.reason().code == Code::engine_denied ? 0 : 5)) throw Refusal(fault);
      if (!pause_for(1s, done.token())) return;
    }
  } catch (const std::exception& error) {
    const std::lock_guard lock(mutex_);
    hold_back({Standing::Kind::failed, reason_of(error)});
  }
}

std::string Pod::last_event(const std::string& object, const std::stop_token& stop) const {
  std::map<std::string, std::string> by_time;
  for (const Value& event : kubectl_.list("events",
                                          cat("--field-selector=involvedObject.name=", object,
                                              object == name_ ? ",reason=FailedCreate" : ""),
                                          stop))
    by_time[event["lastTimestamp"].text()] = event["message"].text();
  return by_time.empty() ? "" : by_time.rbegin()->second;
}

Value Pod::look_up(const std::stop_token& stop) const {
  const auto found = kubectl_.list("pods", selection_, stop);
  return found.empty() ? Value() : found[0];
}

// A change to the Job also makes its controller try again at once to create the pod.
void Pod::renew_lease(bool has_started, const std::stop_token& stop) {
  const auto end = Clock::now() + first_lease() * (has_started ? 10 : 1);
  const auto seconds = std::chrono::ceil<std::chrono::seconds>(end - created_).count();
  const auto answer =
      kubectl_.ask({"patch", "job", name_, "--type=merge", "--output=json",
                    cat(R"(--patch={"spec":{"activeDeadlineSeconds":)", seconds, "}}")},
                   {.stop = stop});
  const bool is_gone = contains(answer.err, "(NotFound)");
  if (!answer.ok() && !is_gone) throw cluster_fault(answer);
  const Value status = is_gone ? Value() : document::parse(answer.out)["status"];
  const bool has_ended = is_gone || !status["conditions"].items().empty();
  const bool is_unwell = has_started && status["ready"].text() != "1";
  const Value pod = is_unwell ? look_up(stop) : Value();
  const std::lock_guard lock(mutex_);
  if (!has_ended) lease_end_ = end;
  if (has_ended)
    hold_back({Standing::Kind::failed,
               {Code::start_failed, "its Job was ended before the pod started", "try again"}});
  // Without its node, the attached client would wait until TCP gives up.
  if (!is_unwell || (!pod.is_null() && !has_lost_its_node(pod) && !has_ended) || loss_) return;
  loss_ = ending_of(pod, "sandbox");
  for (const auto& entry : containers_) {
    if (loss_ && entry.second.client) os::signal_process(entry.second.client.get(), SIGKILL);
  }
}

void Pod::keep_alive(const std::stop_token& stop) {
  auto next_renewal = created_ + first_lease() / 3;
  bool waits_for_quota = false;
  for (Clock::duration pause = 700ms; pause_for(pause, stop);) {
    std::unique_lock lock(mutex_);
    const bool has_started = is_settled();
    const std::string pod = pod_["metadata"]["name"].text();
    const bool is_due = Clock::now() >= next_renewal;
    lock.unlock();
    try {
      // Only events tell why there is no pod, or why its containers are not created.
      const bool asks = !has_started && (is_due || (pod.empty() && !waits_for_quota));
      const std::string event = asks ? last_event(pod.empty() ? name_ : pod, stop) : "";
      lock.lock();
      if (!event.empty() && pod_.is_null()) {
        waits_for_quota = true;
        hold_back(standing_after(event));
      } else if (!event.empty() && !pod.empty() && !pod_["spec"]["nodeName"].is_null()) {
        hold_back({Standing::Kind::starting, {.message = "the pod has not started: " + event}});
      }
      lock.unlock();
      if (is_due || (waits_for_quota && pod.empty())) {
        renew_lease(has_started, stop);
        if (is_due) next_renewal = Clock::now() + first_lease() / (has_started ? 1 : 3);
      }
    } catch (const std::exception& error) {
      if (!lock) lock.lock();
      const Reason reason = reason_of(error);
      log::debug(reason.message);
      if (reason.code == Code::engine_denied) hold_back({Standing::Kind::failed, reason});
    }
    pause = has_started ? std::max<Clock::duration>(next_renewal - Clock::now(), 2s)
                        : std::min<Clock::duration>(pause * 3 / 2, first_lease() / 15);
  }
}

Value Pod::admitted() const {
  const std::lock_guard lock(mutex_);
  return pod_;
}

std::optional<Ending> Pod::cause_of_end(const std::string& container) {
  for (const auto deadline = Clock::now() + host::probe_time() / 2;;
       std::this_thread::sleep_for(300ms)) {
    {
      const std::lock_guard lock(mutex_);
      if (loss_) return loss_;
      if (Clock::now() > lease_end_)
        return Lost{"its Job passed the deadline, which Cordon could not extend"};
    }
    const auto pod = guarded([&] { return look_up({}); });
    if (!pod) return Lost{pod.error().message};
    auto ending = ending_of(*pod, container);
    if (ending || Clock::now() >= deadline) return ending;
  }
}

void Pod::note_end_of(const std::string& container) {
  const std::lock_guard lock(mutex_);
  containers_.at(container).has_ended = true;
}

Cleanup Pod::remove() {
  follower_ = {};
  keeper_ = {};
  if (!may_exist_) return Cleanup::confirmed;
  const bool has_ended =
      all_of(containers_, [](const auto& entry) { return entry.second.has_ended; });
  return delete_job(kubectl_, name_, has_ended ? pod_["metadata"]["name"].text() : "");
}

}  // namespace cordon::backend
