// A Unix socket between a caller and a background process. The caller sends one message, with
// descriptors, and gets frames and then one result back. Closing its writing side cancels.
#pragma once

#include <filesystem>
#include <vector>

#include "background/messages.hpp"
#include "protocol/link.hpp"

namespace cordon::background {

/// Through the folder's descriptor, so that the path's length does not matter.
os::Fd listen_in(const std::filesystem::path& folder);
/// Empty if nobody listens.
os::Fd connect_in(const std::filesystem::path& folder);

bool peer_is_same_user(int socket);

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
  /// Empty if the other side went away first. `io` gets the frames that come before it.
  std::optional<Result> receive_result(const Io& io, const std::stop_token& stop);

 private:
  os::Fd socket_;
  protocol::Link link_;
};

}  // namespace cordon::background
