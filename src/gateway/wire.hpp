// A TCP connection, with or without TLS, for a thread that may wait. Failures throw.
#pragma once

#include <memory>
#include <span>

#include "base/os/fd.hpp"
#include "gateway/mask.hpp"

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

  /// What a call that does not wait has done. With neither bytes nor an event, it met the end.
  struct Step {
    std::size_t count = 0;
    short awaited = 0;  ///< For poll(), before the same call is made again.
  };
  Step try_read(std::span<char> buffer);
  Step try_write(std::string_view bytes);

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
  /// After an OpenSSL call that did nothing. 0 at the end of the connection.
  short awaited_by_tls(int result) const;

  os::Fd socket_;
  int stop_fd_;
  Tls tls_;
};

/// Passes bytes both ways until both have ended. `mask` is for what goes `inside`.
void join_wires(Wire& inside, Wire& outside, Mask mask);

}  // namespace cordon::gateway
