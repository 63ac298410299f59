#pragma once

#include <atomic>
#include <mutex>
#include <thread>

#include "host/ctrl_c.hpp"
#include "sandbox/launch.hpp"
#include "sandbox/turns.hpp"
#include "workspace/workspace.hpp"

namespace cordon::sandbox {

struct Fetched {
  std::vector<std::string> paths;
  std::vector<std::string> notes;  ///< On what was left out.
};

/// The life of one sandbox. After open(), every call is safe from any thread.
class Session {
 public:
  Session() = default;
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  /// Throws a Refusal or Interrupted; report() then says how far it got.
  void open(const Policy& policy, const std::stop_token& stop,
            const policy::Additions& additions = {});

  /// Commands run in the order of their places. Without one, a command lines up when it is called.
  using Place = std::unique_ptr<Turns::Turn>;
  Place line_up() { return std::make_unique<Turns::Turn>(turns_); }
  Result run(const Request& request, const Io& io, const std::stop_token& stop, Place place = {},
             const std::atomic<bool>& stop_is_interrupt = host::ctrl_c_was_pressed);
  /// Only the first result warns of partial enforcement. After this call, none does.
  void mark_as_warned() { has_warned_ = true; }

  /// Copies matching files of the workspace into `folder`.
  Fetched fetch(const protocol::Fetch& wanted, const std::filesystem::path& folder, const std::stop_token& stop);

  Cleanup close();
  std::stop_token closing() const { return closing_.get_token(); }
  bool is_open() const { return is_open_; }
  /// Readable once the engine's client has ended.
  int ended_fd() const { return launched_.container->channel().ended_fd(); }
  std::string engine_program() const { return launched_.container->engine_program(); }
  SandboxReport report() const;
  const policy::Plan& plan() const { return launched_.plan; }

  /// The result of a command that `error` kept from starting.
  Result refused(const std::exception& error) const;

 private:
  /// Such a caller would wait for the turn that it holds.
  bool is_in_callback() const { return runner_.load() == std::this_thread::get_id(); }

  /// These two are called only by the holder of the turn.
  backend::Channel& live_channel(const std::stop_token& stop);
  void remove(backend::Container::Health health);

  Launched launched_;
  std::optional<workspace::Tripwire> tripwire_;
  Turns turns_;
  os::Clock::time_point last_heard_;  ///< From the supervisor.
  std::stop_source closing_;
  std::atomic<bool> is_open_ = false;
  std::atomic<bool> has_warned_ = false;
  std::atomic<std::thread::id> runner_;
  mutable std::mutex report_mutex_;
  SandboxReport report_;
};

}  // namespace cordon::sandbox
