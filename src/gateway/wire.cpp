#include "gateway/wire.hpp"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sys/socket.h>

#include <array>
#include <vector>

#include "base/model/refusal.hpp"
#include "base/os/socket.hpp"
#include "base/text/strings.hpp"
#include "base/text/units.hpp"

namespace cordon::gateway {
namespace {

/// One way of a tunnel.
struct Flow {
  int from;
  int to;
  std::vector<char> buffer = std::vector<char>(256U << 10U);
  std::string_view unsent;
  bool has_ended = false;

  pollfd interest() const {
    if (!unsent.empty()) return {to, POLLOUT, 0};
    return {has_ended ? -1 : from, POLLIN, 0};
  }

  void advance() {
    if (unsent.empty()) {
      const auto count = os::read_some(from, buffer);
      has_ended = count == 0U;
      if (has_ended) ::shutdown(to, SHUT_WR);
      unsent = {buffer.data(), count.value_or(0)};
    }
    const auto sent = unsent.empty() ? 0 : os::send_some(to, unsent);
    has_ended = has_ended || !sent;
    unsent.remove_prefix(sent.value_or(unsent.size()));
  }
};

}  // namespace

void FreeTls::operator()(ssl_st* tls) const {
  SSL_free(tls);
}

Wire::Wire(os::Fd socket, int stop_fd) : socket_(std::move(socket)), stop_fd_(stop_fd) {
  os::set_nonblocking(socket_.get());
}

void Wire::wait_for(short events) const {
  std::array entries{pollfd{fd(), events, 0}, pollfd{stop_fd_, POLLIN, 0}};
  if (!os::poll_until(entries, os::deadline_in(patience)))
    throw std::runtime_error("no answer in " + format_duration(patience));
  if (entries[1].revents != 0) throw Interrupted();
}

bool Wire::wait_for_tls(int result) const {
  const int error = SSL_get_error(tls_.get(), result);
  if (error == SSL_ERROR_ZERO_RETURN) return false;
  if (error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE) {
    wait_for(error == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT);
    return true;
  }
  const long verdict = SSL_get_verify_result(tls_.get());
  const char* reason = ERR_reason_error_string(ERR_peek_last_error());
  ERR_clear_error();
  throw std::runtime_error(
      verdict != X509_V_OK
          ? cat("its certificate is not trusted on this machine (",
                X509_verify_cert_error_string(verdict), ")")
          : cat("TLS failed: ", reason != nullptr ? reason : "the connection was closed"));
}

void Wire::start_tls(Tls tls) {
  tls_ = std::move(tls);
  SSL_set_fd(tls_.get(), fd());
  for (int result = 0; (result = SSL_do_handshake(tls_.get())) != 1;) {
    if (!wait_for_tls(result)) throw std::runtime_error("TLS failed: the connection was closed");
  }
}

std::size_t Wire::read(std::span<char> buffer) {
  for (;;) {
    if (tls_) {
      std::size_t count = 0;
      if (SSL_read_ex(tls_.get(), buffer.data(), buffer.size(), &count) == 1) return count;
      if (!wait_for_tls(0)) return 0;
    } else {
      if (const auto count = os::read_some(fd(), buffer)) return *count;
      wait_for(POLLIN);
    }
  }
}

void Wire::write(std::string_view bytes) {
  while (!bytes.empty()) {
    std::optional<std::size_t> count = 0;
    if (!tls_) {
      count = os::send_some(fd(), bytes);
      if (count == 0U) wait_for(POLLOUT);
    } else if (SSL_write_ex(tls_.get(), bytes.data(), bytes.size(), &*count) != 1 &&
               !wait_for_tls(0)) {
      count.reset();
    }
    if (!count) throw std::runtime_error("the connection was closed");
    bytes.remove_prefix(*count);
  }
}

std::optional<char> Wire::peek() {
  wait_for(POLLIN);
  char byte = 0;
  return ::recv(fd(), &byte, 1, MSG_PEEK) == 1 ? std::optional(byte) : std::nullopt;
}

void Wire::finish() {
  if (tls_) SSL_shutdown(tls_.get());
  ::shutdown(fd(), SHUT_WR);
}

void join_wires(Wire& one, Wire& other) {
  std::array flows{Flow{one.fd(), other.fd()}, Flow{other.fd(), one.fd()}};
  while (!flows[0].has_ended || !flows[1].has_ended) {
    // Asking for no event still tells that the sandbox's end has gone for good.
    std::array entries{flows[0].interest(), flows[1].interest(), pollfd{one.stop_fd(), POLLIN, 0},
                       pollfd{flows[0].has_ended ? one.fd() : -1, 0, 0}};
    os::poll_until(entries, os::never);
    if (entries[2].revents != 0 || entries[3].revents != 0) return;
    if (entries[0].revents != 0) flows[0].advance();
    if (entries[1].revents != 0) flows[1].advance();
  }
}

}  // namespace cordon::gateway
