// JSON-RPC messages of the Model Context Protocol. Pure.
//
// Revision 2026-07-28 names its version in each request. The earlier ones agree on it once, in
// `initialize`, and differ in their batches and in the id of an error.
#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "api/rpc.hpp"
#include "base/document/value.hpp"

namespace cordon::mcp {

inline constexpr std::size_t largest_message = 4U << 20U;

using rpc::ErrorCode;

struct Message : rpc::Message {
  bool names_its_version = false;
};

/// The messages of one line.
struct Line {
  std::vector<document::Value> messages;
  bool is_batch = false;
};

/// `agreed` is the revision of the handshake, or empty. Throws rpc::Error.
Line parse_line(std::string_view text, std::string_view agreed);
/// Empty for a response. Throws rpc::Error.
std::optional<Message> read_message(const document::Value& document);

/// The revision with which the server answers this `initialize`.
std::string agreed_version(const Message& request);

/// The result of `initialize`, `server/discover`, `ping` or `tools/list`. Throws rpc::Error for any
/// other method.
document::Value describe_server(const Message& request, const document::Value& tools);

std::string progress_notification(const document::Value& token, int seconds,
                                  const std::string& message);

std::string response(const Message& request, document::Value result);
std::string response(const rpc::Error& error, std::string_view agreed);

}  // namespace cordon::mcp
