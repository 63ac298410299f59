// A Unix socket between a caller and a background process. The caller sends one message, with
// descriptors, and gets frames and then one result or an acceptance back. Closing its writing side
// cancels.
#pragma once

#include <variant>
#include <vector>

#include "background/messages.hpp"
#include "protocol/link.hpp"

namespace cordon::background {

/// The command or the sandbox now has the id that the caller chose.
struct Acceptance {
  std::vector<std::string> warnings;
};

class Connection {
 public:
  explicit Connection(os::Fd socket);

  int fd() const { return socket_.get(); }
  protocol::Link& link() { return link_; }

  /// False if the other side did not take all of it, and so cannot have acted on it.
  bool send_call(const std::string& payload, const std::vector<int>& descriptors);
  /// Throws a Refusal if the caller is another release.
  std::string receive_call(std::vector<os::Fd>& descriptors);

  void send_result(const Result& result);
  void send_acceptance(const std::vector<std::string>& warnings);
  /// Nothing if the other side went away first. `io` gets the frames that come before it.
  using Answer = std::variant<std::monostate, Result, Acceptance>;
  Answer receive_answer(const Io& io, const std::stop_token& stop);

 private:
  os::Fd socket_;
  protocol::Link link_;
};

}  // namespace cordon::background
