// The background process. It owns one sandbox or one pool, and ends with it.
#pragma once

#include "background/messages.hpp"
#include "background/pool/job.hpp"
#include "base/host/stop.hpp"

namespace cordon::background {

/// The hidden subcommand that starts it, with a socket to its caller as stdin.
inline constexpr const char* owner_subcommand = "internal-owner";

/// Its caller's one call.
using Assignment = std::variant<Job, pool::Job>;

void own(os::Fd socket, const std::stop_token& stop);

/// Whoever started this process. Until it has its answer, nobody else knows what is being opened,
/// so its hang-up fires stop(), and it is shown this thread's progress.
class Caller {
 public:
  Caller(os::Fd socket, const std::stop_token& stop);

  Assignment receive();
  std::stop_token stop() const { return stop_.token(); }
  /// Only the first one is sent. After one that `ties` the caller, its hang-up still counts.
  void answer(const Connection::Answer& answer, bool ties = false);
  bool has_answer() const { return has_answer_; }

  std::vector<os::Fd> descriptors;  ///< They came with the call.

 private:
  host::EitherStop stop_;
  std::optional<Connection> connection_;
  std::optional<host::StopOn> on_hangup_;
  bool has_answer_ = false;
};

}  // namespace cordon::background
