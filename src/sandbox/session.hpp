#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <set>
#include <thread>

#include "sandbox/exchange.hpp"
#include "sandbox/launch.hpp"
#include "sandbox/turns.hpp"
#include "workspace/secrets.hpp"
#include "workspace/workspace.hpp"

namespace cordon::sandbox {

/// A place in the queue. Commands run in the order of their tickets.
using Ticket = std::unique_ptr<Turns::Turn>;

struct RunOptions {
  Ticket ticket;  ///< Without one, a command lines up when it is called.
  /// It does not line up, but runs beside the queue and beside others of its kind.
  bool is_lasting = false;
  bool keeps_processes =
      false;  ///< Those that such a command leaves go on until the sandbox closes.
  /// The default and the most for its timeout, in place of the policy's.
  std::optional<std::chrono::milliseconds> longest;
  std::optional<std::chrono::milliseconds> grace;  ///< For a stop, in place of the usual one.
  std::optional<protocol::Fetch> fetch;
  std::optional<protocol::FileJob> files;
  std::optional<std::uint16_t> awaited_port;
  Controls controls;
  bool is_question = false;  ///< It is Cordon's own, and nobody is shown its result.
  /// Called once it has ended inside, however far behind its reader is. It must not block.
  std::function<void()> on_ended;
};

/// The life of one sandbox. After open(), every call is safe from any thread.
class Session {
 public:
  static constexpr std::size_t most_lasting = 256;

  ~Session();

  /// Throws a Refusal or Interrupted; report() then says how far it got. A service has an `owner`.
  void open(const Policy& policy, const std::stop_token& stop,
            const policy::Additions& additions = {}, const Session* owner = nullptr);

  Ticket line_up() { return std::make_unique<Turns::Turn>(turns_); }
  Result run(const Request& request, const Io& io, const std::stop_token& stop,
             RunOptions options = {});
  /// Returns once the copy has changed since a FileJob listed and watched it, or the sandbox has
  /// gone, or `stop` has fired.
  void await_change(const std::stop_token& stop);
  /// Deletes the files that take up its memory: those of /tmp, /dev/shm and $HOME.
  void make_room();
  /// Only the first result warns of partial enforcement. After this call, none does.
  void mark_as_warned() { has_warned_ = true; }

  /// Cancels the commands, waits for them, and removes the sandbox.
  Cleanup close() { return close(Removal::awaited); }
  /// The same, but it leaves the container's removal to the pool that it came from, if it did.
  /// Writes what was seen into `last`.
  void close_without_waiting(SandboxReport& last);
  std::stop_token closing() const { return closing_.get_token(); }
  bool is_open() const { return is_open_; }
  /// Readable once the sandbox has gone.
  int ended_fd() const { return streams_->failed_fd(); }
  /// What ended it, if it went away by itself and its back end can tell.
  std::optional<Ending> cause_of_loss() const;
  std::string engine_program() const { return launched_.backend->program(); }
  SandboxReport report() const;
  const policy::Plan& plan() const { return launched_.plan; }
  /// Null unless it has a scratch copy whose changes are tracked.
  workspace::Manifest* manifest() const { return launched_.manifest.get(); }
  /// False if files have been deleted from below its copy, which no command did.
  bool has_whole_copy() const {
    return !launched_.shared_copy || launched_.shared_copy->is_whole();
  }
  std::uint64_t borrowed_bytes() const { return launched_.borrowed_bytes; }

  /// For a sandbox that was opened with the names of services. `close_them` is called before this
  /// one is removed, on any thread. Returns what each of them must know of it.
  policy::ServiceOf take_services(std::function<Cleanup()> close_them);
  /// Each command from now on has it among its warnings.
  void add_warning(const std::string& warning);

  /// The result of a command that `error` kept from starting.
  Result refused(const std::exception& error) const;

 private:
  class Caller;
  class FifoGrant;

  Exchanged send(protocol::Exec exec, const Io& io, const std::stop_token& stop,
                 RunOptions& options);
  /// False if the deadline came first.
  bool exchange_one(protocol::Type type, std::string_view payload, os::Clock::time_point deadline,
                    const std::stop_token& stop);
  void require_an_answer(const std::stop_token& stop);
  void require_none(const std::vector<std::string>& exposed);
  void complete(Result& result, const Request& request, bool is_a_command);
  const std::string& hidden_warning();
  enum class Removal { awaited, may_go_on };
  Cleanup close(Removal removal);
  void remove(backend::Health health, Removal removal = Removal::awaited);

  Launched launched_;
  std::optional<Streams> streams_;
  Turns turns_;
  std::stop_source closing_;
  std::atomic<bool> is_open_ = false;
  std::atomic<bool> has_warned_ = false;
  std::once_flag removed_;
  std::once_flag looked_for_secrets_;
  std::string hidden_warning_;
  std::optional<workspace::LateSecrets> late_secrets_;
  os::Fd input_for_services_;

  mutable std::mutex mutex_;  ///< For the members below.
  std::condition_variable changed_;
  std::set<std::thread::id> callers_;  ///< The threads that are in run().
  std::size_t lasting_ = 0;
  bool fifo_is_granted_ = false;
  std::optional<workspace::Tripwire> tripwire_;
  SandboxReport report_;
  std::function<Cleanup()> close_services_;
  std::vector<std::string> later_warnings_;
};

}  // namespace cordon::sandbox
