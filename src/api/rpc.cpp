#include "api/rpc.hpp"

#include <array>

#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"

namespace cordon::rpc {

using document::object;
using document::Value;

std::optional<Value> parse_line(std::string_view text) {
  text = without_bom(text);
  if (trim(text).empty()) return std::nullopt;
  try {
    return document::parse(text);
  } catch (const document::Invalid& error) {
    throw Error({}, ErrorCode::parse, cat("Parse error: ", error.what()));
  }
}

std::optional<Message> read_message(const Value& document) {
  using Kind = Value::Kind;
  const Value* id = document.find("id");
  const bool id_is_valid =
      id != nullptr && (id->kind() == Kind::string || id->kind() == Kind::number);
  Message message{.id = id_is_valid ? *id : Value(),
                  .method = document["method"].text(),
                  .params = document["params"]};
  const auto require = [&](bool holds, const char* problem) {
    if (!holds)
      throw Error(message.id, ErrorCode::invalid_request, cat("Invalid request: ", problem));
  };
  require(document.kind() == Kind::object, "a message is one JSON object");
  if (document.find("method") == nullptr &&
      (document.find("result") != nullptr || document.find("error") != nullptr))
    return std::nullopt;
  require(document["jsonrpc"].kind() == Kind::string && document["jsonrpc"].text() == "2.0",
          "jsonrpc must be \"2.0\"");
  require(document["method"].kind() == Kind::string, "method must be a string");
  require(id == nullptr || id_is_valid, "id must be a string or a number");
  if (id != nullptr && !message.params.is_null() && message.params.kind() != Kind::object)
    throw Error(message.id, ErrorCode::invalid_params, "params must be an object");
  return message;
}

std::string response(const Value& id, std::string_view result) {
  return cat(R"({"jsonrpc":"2.0","id":)", document::serialize(id), R"(,"result":)", result, '}');
}

std::string response(const Error& error, UnknownId unknown) {
  Value body = object({{"code", static_cast<int>(error.code)}, {"message", error.what()}});
  if (!error.data.is_null()) body.add("data", error.data);
  Value answer = object({{"jsonrpc", "2.0"}});
  if (!error.id.is_null() || unknown == UnknownId::null) answer.add("id", error.id);
  return document::serialize(answer.add("error", body));
}

std::string notification(const char* method, Value params) {
  return document::serialize(
      object({{"jsonrpc", "2.0"}, {"method", method}}).add("params", std::move(params)));
}

Peer::~Peer() {
  ending_.request_stop();
  for (Call& call : calls_) call.stop.request_stop();
}

void Peer::read_lines(int in, std::size_t largest,
                      const std::function<void(std::string_view)>& take,
                      const std::function<void(const Error&)>& refuse) {
  std::string line;
  bool is_skipping = false;
  const auto add = [&](std::string_view bytes) {
    while (!bytes.empty()) {
      const auto end = bytes.find('\n');
      if (!is_skipping) line += bytes.substr(0, end);
      if (line.size() > largest) {
        refuse(Error({}, ErrorCode::invalid_request,
                     cat("Invalid request: the message is larger than ", largest >> 20U, " MiB")));
        line = {};
        is_skipping = true;
      }
      if (end == std::string_view::npos) return;
      take(std::exchange(line, {}));
      is_skipping = false;
      bytes.remove_prefix(end + 1);
    }
  };
  for (std::string buffer(65536, '\0');;) {
    std::array entries{pollfd{in, POLLIN, 0}, pollfd{ended_.get(), POLLIN, 0}};
    os::poll_until(entries, os::never);
    if (entries[1].revents != 0) return;
    const auto count = os::read_some(in, buffer);
    if (count == 0U) break;
    add({buffer.data(), count.value_or(0)});
  }
  add("\n");
  // A script may write its calls and close. Short ones still get their answers.
  const auto deadline = os::Clock::now() + 1500ms;
  for (const Call& call : calls_) call.done.wait_until(deadline);
}

void Peer::start(const Value& id, std::size_t most,
                 std::function<void(const std::stop_token&)> work) {
  calls_.remove_if(
      [](const Call& call) { return call.done.wait_for(0s) == std::future_status::ready; });
  if (calls_.size() >= most)
    throw Error(id, ErrorCode::internal,
                cat("Nothing was executed: ", most, " calls are already waiting"));
  const std::stop_source stop;
  // What the work holds goes when it ends, and not when its call is removed.
  auto done =
      std::async(std::launch::async, [work = std::move(work), token = stop.get_token()]() mutable {
        std::exchange(work, {})(token);
      });
  calls_.push_back({document::serialize(id), stop, std::move(done)});
}

void Peer::cancel(const Value& id) {
  for (Call& call : calls_) {
    if (call.id == document::serialize(id)) call.stop.request_stop();
  }
}

void Peer::send(const std::string& line) {
  const std::lock_guard lock(output_mutex_);
  if (outlet_.write(line + '\n', ended_.get(), os::never) != host::Outlet::Outcome::written)
    ending_.request_stop();
}

}  // namespace cordon::rpc
