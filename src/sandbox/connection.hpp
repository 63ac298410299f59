// A Unix socket between a caller and a background process. The caller sends one call, with
// descriptors, and gets frames and then one answer back. Closing its writing side cancels. A pool
// answers with a call of its own, since that has descriptors too.
#pragma once

#include <stop_token>
#include <variant>
#include <vector>

#include "cordon/request.hpp"
#include "cordon/result.hpp"
#include "protocol/frame.hpp"

namespace cordon::sandbox {

/// The command or the sandbox now has the id that the caller chose.
struct Acceptance {
  std::vector<std::string> warnings;
};

class Connection {
 public:
  static constexpr std::chrono::seconds usual_patience{30};

  explicit Connection(os::Fd socket);

  int fd() const { return socket_.get(); }
  protocol::Link& link() { return link_; }

  /// False if the other side did not take all of it, and so cannot have acted on it.
  bool send_call(const std::string& payload, const std::vector<int>& descriptors,
                 std::chrono::milliseconds patience = usual_patience);
  /// Throws Interrupted if none comes, and a Refusal if the other side is another release.
  std::string receive_call(std::vector<os::Fd>& descriptors,
                           std::chrono::milliseconds patience = usual_patience,
                           const std::stop_token& stop = {});

  using Answer = std::variant<std::monostate, Result, Acceptance>;
  void send_answer(const Answer& answer);
  /// Nothing if the other side went away first. `io` gets the frames that come before it.
  Answer receive_answer(const Io& io, const std::stop_token& stop);

 private:
  os::Fd socket_;
  protocol::Link link_;
};

}  // namespace cordon::sandbox
