// JSON-RPC 2.0 with a message on each line, for `mcp` and `serve`.
#pragma once

#include <functional>
#include <future>
#include <list>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <string>

#include "base/document/value.hpp"
#include "base/host/outlet.hpp"
#include "base/host/stop.hpp"

namespace cordon::rpc {

enum class ErrorCode {
  parse = -32700,
  invalid_request = -32600,
  method_not_found = -32601,
  invalid_params = -32602,
  internal = -32603,
  refused = -32000,
  unsupported_version = -32022,
  cancelled = -32800,
};

class Error : public std::runtime_error {
 public:
  Error(document::Value request_id, ErrorCode error_code, const std::string& message,
        document::Value error_data = {})
      : std::runtime_error(message),
        id(std::move(request_id)),
        code(error_code),
        data(std::move(error_data)) {}

  document::Value id;
  ErrorCode code;
  document::Value data;
};

struct Message {
  document::Value id;  ///< Null for a notification.
  std::string method;
  document::Value params;
};

/// Empty for a blank line. Pure, as the next ones are. Throws Error.
std::optional<document::Value> parse_line(std::string_view text);
/// Empty for a response. Throws Error.
std::optional<Message> read_message(const document::Value& document);

/// `result` is JSON.
std::string response(const document::Value& id, std::string_view result);
/// For an id that is not known, JSON-RPC has null.
enum class UnknownId { null, left_out };
std::string response(const Error& error, UnknownId unknown = UnknownId::null);
std::string notification(const char* method, document::Value params);

/// The server's end of a connection. Destroying it cancels its calls, and waits for them.
class Peer {
 public:
  Peer(int out, const std::stop_token& stop)
      : ending_(stop, {}), ended_(ending_.token()), outlet_(out) {}
  ~Peer();

  /// Until `in` ends, `out` closes or the stop fires. A line past `largest` goes to `refuse`.
  void read_lines(int in, std::size_t largest, const std::function<void(std::string_view)>& take,
                  const std::function<void(const Error&)>& refuse);

  /// On a thread of its own. Throws Error if `most` are running.
  void start(const document::Value& id, std::size_t most,
             std::function<void(const std::stop_token&)> work);
  void cancel(const document::Value& id);

  /// From any thread. It waits for a slow client.
  void send(const std::string& line);

 private:
  struct Call {
    std::string id;
    std::stop_source stop;
    std::future<void> done;  ///< Waits for the call when it is destroyed.
  };

  host::EitherStop ending_;
  host::StopFd ended_;
  std::mutex output_mutex_;
  host::Outlet outlet_;
  std::list<Call> calls_;  ///< Last, so that they end before what they use.
};

}  // namespace cordon::rpc
