#include "sandbox/session.hpp"

#include <set>

#include "host/stop.hpp"
#include "policy/denial.hpp"
#include "policy/enforcement.hpp"
#include "protocol/tree_receiver.hpp"
#include "sandbox/exchange.hpp"
#include "text/strings.hpp"

namespace cordon::sandbox {
namespace {

using namespace std::chrono_literals;
using Health = backend::Container::Health;

/// Names this thread for as long as it lives.
class Runner {
 public:
  explicit Runner(std::atomic<std::thread::id>& name) : name_(name) {
    name_ = std::this_thread::get_id();
  }
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;
  ~Runner() { name_ = std::thread::id(); }

 private:
  std::atomic<std::thread::id>& name_;
};

/// The supervisor was asked to keep these bounds, but its frames are not trusted.
Fetched receive_files(backend::Channel& channel, protocol::Fetch left, const std::filesystem::path& folder,
                      int stop_fd) {
  protocol::TreeReceiver receiver(folder);
  std::set<std::string> paths;
  while (const auto frame = channel.receive(os::Clock::now() + 60s, stop_fd)) {
    if (frame->type == protocol::Type::tree_end) {
      receiver.finish();
      return {{paths.begin(), paths.end()}, frame->as<protocol::TreeEnd>().notes};
    }
    if (frame->type == protocol::Type::tree_data) {
      if (frame->payload.size() > left.max_bytes) throw protocol::Malformed("too many bytes came");
      left.max_bytes -= frame->payload.size();
      receiver.write(frame->payload);
      continue;
    }
    auto entry = frame->as<protocol::TreeEntry>();
    if (entry.kind != protocol::TreeEntry::Kind::file || left.max_files-- == 0 ||
        Glob::floating(".git").covers(entry.path)) {
      throw protocol::Malformed("an entry came that was not asked for");
    }
    entry.mode = (entry.mode & 0111U) != 0 ? 0755 : 0644;
    receiver.begin(entry);
    paths.insert(entry.path);
  }
  throw std::runtime_error("the sandbox stopped answering");
}

}  // namespace

Session::~Session() {
  close();
}

void Session::open(const Policy& policy, const std::stop_token& stop,
                   const policy::Additions& additions) {
  launched_ = launch(policy, additions, report_, stop);
  if (plan().mode() == Mode::workspace_write)
    tripwire_.emplace(plan().policy.workspace, launched_.tree);
  if (!report_.unenforced.empty())
    launched_.plan.warnings.push_back(policy::partial_warning(report_.unenforced));
  last_heard_ = os::Clock::now();
  is_open_ = true;
}

// A container can be dead long before its engine's client says so, and a command sent meanwhile
// would be lost. One that follows the start or another command at once is spared the round trip.
backend::Channel& Session::live_channel(const std::stop_token& stop) {
  if (is_open_) {
    backend::Channel& channel = launched_.container->channel();
    const auto now = os::Clock::now();
    channel.wait(now);
    if (!channel.has_ended() &&
        (now < last_heard_ + 5ms || channel.answers(now + 20s, host::StopFd(stop).get())))
      return channel;
    remove(Health::silent);
  }
  throw Refusal(Code::start_failed, "the sandbox is no longer open", "open a new one");
}

Result Session::run(const Request& request, const Io& io, const std::stop_token& stop, Place place,
                    const std::atomic<bool>& stop_is_interrupt) {
  const Place turn = place ? std::move(place) : line_up();
  Exchanged done;
  try {
    if (is_in_callback()) {
      throw Refusal(Code::invalid_request, "a callback cannot run a command in its own sandbox",
                    "run it once this command has ended");
    }
    protocol::Exec exec = policy::make_exec(plan(), request);
    const bool was_open = is_open_;
    const host::EitherStop either(stop, was_open ? closing_.get_token() : std::stop_token());
    if (!turn->await(either.token())) throw Interrupted();
    const Runner mark(runner_);
    done = exchange(live_channel(either.token()), plan(), std::move(exec), io, either.token(),
                    stop_is_interrupt);
    last_heard_ = os::Clock::now();
  } catch (const std::exception& error) {
    return refused(error);
  }
  // Outside the block above: from here on, no fault may be reported as "not started".
  if (!done.is_settled) remove(Health::silent);
  if (closing_.stop_requested()) remove(Health::answering);
  Result& result = done.result;
  const auto limit = result.sandbox.limit;
  result.sandbox = report();
  result.sandbox.limit = limit;
  result.sandbox.denied =
      policy::guess_denial(result.ending, result.err,
                           {.filesystem = plan().mode() != Mode::danger_full_access,
                            .network = plan().policy.network == Network::none,
                            .spawn = plan().policy.no_spawn || request.no_spawn});
  result.warnings.insert(result.warnings.begin(), plan().warnings.begin(), plan().warnings.end());
  if (has_warned_.exchange(true))
    std::erase(result.warnings, policy::partial_warning(result.sandbox.unenforced));
  if (tripwire_) append(result.warnings, tripwire_->check());
  return std::move(result);
}

Fetched Session::fetch(const protocol::Fetch& wanted, const std::filesystem::path& folder,
                       const std::stop_token& stop) {
  const Turns::Turn turn(turns_);
  if (!turn.await(stop)) throw Interrupted();
  backend::Channel& channel = live_channel(stop);
  const host::StopFd stopped(stop);
  try {
    channel.link().outbox().add(wanted);
    return receive_files(channel, wanted, folder, stopped.get());
  } catch (const std::exception&) {
    remove(Health::silent);  // The rest of the tree is still on its way.
    throw;
  }
}

void Session::remove(Health health) {
  is_open_ = false;
  if (!launched_.container || launched_.container->remove(health) == Cleanup::confirmed) return;
  const std::lock_guard lock(report_mutex_);
  report_.cleanup = Cleanup::unconfirmed;
}

Cleanup Session::close() {
  closing_.request_stop();
  if (is_in_callback()) return Cleanup::unconfirmed;  // run() removes it on its way out.
  const Turns::Turn turn(turns_);
  turn.await({});
  remove(Health::answering);
  return report().cleanup;
}

SandboxReport Session::report() const {
  const std::lock_guard lock(report_mutex_);
  return report_;
}

Result Session::refused(const std::exception& error) const {
  return {.ending = ending_of(error), .sandbox = report()};
}

}  // namespace cordon::sandbox
