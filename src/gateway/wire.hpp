// A TCP connection, with or without TLS, for a thread that may wait. Failures throw.
#pragma once

#include <memory>
#include <span>

#include "base/os/fd.hpp"

struct ssl_st;

namespace cordon::gateway {

struct FreeTls {
  void operator()(ssl_st* tls) const;
};
using Tls = std::unique_ptr<ssl_st, FreeTls>;

class Wire {
 public:
  /// Each wait ends with an exception once `stop_fd` is readable.
  Wire(os::Fd socket, int stop_fd);

  /// Does the handshake. From then on the bytes go through `tls`.
  void start_tls(Tls tls);
  bool has_tls() const { return static_cast<bool>(tls_); }

  /// 0 at the end.
  std::size_t read(std::span<char> buffer);
  void write(std::string_view bytes);
  /// The next byte of the socket, which stays there. Empty at the end.
  std::optional<char> peek();
  void wait_for(short events) const;
  /// Says that no more will come.
  void finish();

  int fd() const { return socket_.get(); }
  int stop_fd() const { return stop_fd_; }

  std::chrono::milliseconds patience = std::chrono::minutes(5);  ///< For each wait.

 private:
  /// After an OpenSSL call that did nothing. False at the end of the connection.
  bool wait_for_tls(int result) const;

  os::Fd socket_;
  int stop_fd_;
  Tls tls_;
};

/// Passes bytes both ways until both have ended. Neither has TLS.
void join_wires(Wire& one, Wire& other);

}  // namespace cordon::gateway
