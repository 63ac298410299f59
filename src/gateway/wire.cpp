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
class Flow {
 public:
  Flow(Wire& from, Wire& to, Mask mask) : from_(from), to_(to), mask_(std::move(mask)) {}

  bool has_ended() const { return is_drained_ && unsent_.empty(); }
  /// It can go on without an event.
  bool is_ready() const { return !has_ended() && awaited_.fd < 0; }
  pollfd interest() const { return has_ended() ? pollfd{-1, 0, 0} : awaited_; }

  void advance() {
    awaited_ = {-1, 0, 0};
    if (unsent_.empty()) read();
    if (!unsent_.empty()) write();
    if (has_ended()) to_.finish();
    // TLS may hold bytes that the socket no longer shows.
    if (is_ready() && unsent_.empty() && !from_.has_tls()) awaited_ = {from_.fd(), POLLIN, 0};
  }

 private:
  void read() {
    const Wire::Step step = from_.try_read(buffer_);
    if (step.awaited != 0) awaited_ = {from_.fd(), step.awaited, 0};
    is_drained_ = step.count == 0 && step.awaited == 0;
    const bool was_full = step.count == buffer_.size();
    if (was_full && buffer_.size() < largest_buffer) buffer_.resize(4 * buffer_.size());
    unsent_ = {buffer_.data(), step.count};
    if (!mask_.empty()) unsent_ = masked_ = mask_.next(unsent_, is_drained_);
  }

  void write() {
    const Wire::Step step = to_.try_write(unsent_);
    if (step.awaited != 0) awaited_ = {to_.fd(), step.awaited, 0};
    const bool is_closed = step.count == 0 && step.awaited == 0;
    is_drained_ = is_drained_ || is_closed;
    unsent_.remove_prefix(is_closed ? unsent_.size() : step.count);
  }

  static constexpr std::size_t largest_buffer = 256U << 10U;

  Wire& from_;
  Wire& to_;
  Mask mask_;
  std::vector<char> buffer_ = std::vector<char>(4U << 10U);  ///< Most tunnels are idle.
  std::string masked_;
  std::string_view unsent_;
  pollfd awaited_{-1, 0, 0};
  bool is_drained_ = false;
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

short Wire::awaited_by_tls(int result) const {
  const int error = SSL_get_error(tls_.get(), result);
  if (error == SSL_ERROR_ZERO_RETURN) return 0;
  if (error == SSL_ERROR_WANT_READ) return POLLIN;
  if (error == SSL_ERROR_WANT_WRITE) return POLLOUT;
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
    const short awaited = awaited_by_tls(result);
    if (awaited == 0) throw std::runtime_error("TLS failed: the connection was closed");
    wait_for(awaited);
  }
}

Wire::Step Wire::try_read(std::span<char> buffer) {
  Step step;
  if (tls_) {
    if (SSL_read_ex(tls_.get(), buffer.data(), buffer.size(), &step.count) != 1)
      step = {0, awaited_by_tls(0)};
    return step;
  }
  const auto count = os::read_some(fd(), buffer);
  return count ? Step{*count} : Step{0, POLLIN};
}

Wire::Step Wire::try_write(std::string_view bytes) {
  Step step;
  if (tls_) {
    if (SSL_write_ex(tls_.get(), bytes.data(), bytes.size(), &step.count) != 1)
      step = {0, awaited_by_tls(0)};
    return step;
  }
  const auto count = os::send_some(fd(), bytes);
  return count == 0U ? Step{0, POLLOUT} : Step{count.value_or(0)};
}

std::size_t Wire::read(std::span<char> buffer) {
  for (;;) {
    const Step step = try_read(buffer);
    if (step.awaited == 0) return step.count;
    wait_for(step.awaited);
  }
}

void Wire::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const Step step = try_write(bytes);
    if (step.count == 0 && step.awaited == 0) throw std::runtime_error("the connection was closed");
    if (step.awaited != 0) wait_for(step.awaited);
    bytes.remove_prefix(step.count);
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

void join_wires(Wire& inside, Wire& outside, Mask mask) {
  Flow out(inside, outside, {});
  Flow in(outside, inside, std::move(mask));
  while (!out.has_ended() || !in.has_ended()) {
    // Asking for no event still tells that the sandbox's end has gone for good.
    std::array entries{out.interest(), in.interest(), pollfd{inside.stop_fd(), POLLIN, 0},
                       pollfd{out.has_ended() ? inside.fd() : -1, 0, 0}};
    os::poll_until(entries, out.is_ready() || in.is_ready() ? os::Clock::now() : os::never);
    if (entries[2].revents != 0 || entries[3].revents != 0) return;
    if (entries[0].revents != 0 || out.is_ready()) out.advance();
    if (entries[1].revents != 0 || in.is_ready()) in.advance();
  }
}

}  // namespace cordon::gateway
