// JSON-RPC messages of the Model Context Protocol. Pure.
//
// Revision 2026-07-28 names its version in each request. The earlier ones agree on it once, in
// `initialize`. Nothing else differs for a server that has only tools, so it keeps no state.
#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "json/value.hpp"

namespace cordon::mcp {

inline constexpr std::size_t largest_message = 4U << 20U;

enum class ErrorCode {
  parse = -32700,
  invalid_request = -32600,
  method_not_found = -32601,
  invalid_params = -32602,
  internal = -32603,
  unsupported_version = -32022,
};

class RpcError : public std::runtime_error {
 public:
  RpcError(json::Value request_id, ErrorCode error_code, const std::string& message,
           json::Value error_data = {})
      : std::runtime_error(message),
        id(std::move(request_id)),
        code(error_code),
        data(std::move(error_data)) {}

  json::Value id;
  ErrorCode code;
  json::Value data;
};

struct Message {
  json::Value id;  ///< Null for a notification.
  std::string method;
  json::Value params;
  bool names_its_version = false;
};

/// Empty for a blank line or a response. Throws RpcError.
std::optional<Message> parse_message(std::string_view line);

/// The result of `initialize`, `server/discover`, `ping` or `tools/list`. Throws RpcError for any
/// other method.
json::Value describe_server(const Message& request, const json::Value& tools);

/// Each is one line, with its newline.
std::string response(const Message& request, json::Value result);
std::string response(const RpcError& error);

}  // namespace cordon::mcp
