// Speaks to `cordon mcp` line by line, so that a test can also say what no real client would.
#pragma once

#include "support/fixture.hpp"

namespace cordon::test {

class McpClient : public Running {
 public:
  McpClient(const Argv& options, const Setting& setting)
      : Running(Argv{cordon_path(), "mcp"} + options, setting, os::make_pipe()) {}

  document::Value next() { return parse_json(read_line()); }

  void send(int id, const std::string& method, const std::string& params = "{}") const {
    write(cat(R"({"jsonrpc":"2.0","id":)", id, R"(,"method":")", method, R"(","params":)", params,
              "}\n"));
  }
  void send_shell(int id, const document::Value& arguments) const {
    send(id, "tools/call",
         document::serialize(document::object({{"name", "run_shell"}, {"arguments", arguments}})));
  }
  void send_command(int id, const std::string& command) const {
    send_shell(id, document::object({{"command", command}}));
  }
  void cancel(int id) const {
    write(cat(R"({"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":)", id,
              "}}\n"));
  }

  /// The text that the model reads.
  static std::string text_of(const document::Value& response) {
    return response["result"]["content"].items().at(0)["text"].text();
  }
  /// `arguments` is JSON.
  std::string call(const std::string& tool, const std::string& arguments = "{}") {
    send(0, "tools/call", cat(R"({"name":")", tool, R"(","arguments":)", arguments, "}"));
    return text_of(next());
  }
  std::string shell(const std::string& command) {
    send_command(0, command);
    return text_of(next());
  }
};

}  // namespace cordon::test
