#include "base/document/field.hpp"
#include "cordon/json.hpp"

namespace cordon {
namespace {

Request read_request(const document::Field& root) {
  if (root.value().kind() != document::Value::Kind::object) root.fail("expected a JSON object");
  root.allow_keys({"argv", "shell", "workdir", "env", "timeout", "mode", "schema", "$schema"});
  if (const auto schema = root.get("schema")) schema->integer(1, 1);
  const auto argv = root.get("argv");
  const auto script = root.get("shell");
  if (argv.has_value() == script.has_value()) root.fail("give exactly one of argv and shell");
  if (script && trim(script->text()).empty()) script->fail("the command is blank");

  Request request = script ? shell(script->text()) : Request{.argv = argv->texts()};
  if (const auto workdir = root.get("workdir")) request.workdir = workdir->text();
  if (const auto env = root.get("env")) request.env = env->environment();
  if (const auto timeout = root.get("timeout")) request.timeout = timeout->duration();
  if (const auto mode = root.get("mode")) request.mode = mode->choice<Mode>();
  return request;
}

}  // namespace

Expected<Request> parse_request(std::string_view document) {
  try {
    if (document.size() > document::max_document) throw document::Invalid("larger than 1 MiB");
    const document::Value root =
        document::parse(decode_text_file(document), document::Comments::allow);
    return read_request(document::Field(root));
  } catch (const document::Invalid& error) {
    return Reason{Code::invalid_request, cat("request: ", error.what()),
                  "correct the request document"};
  }
}

}  // namespace cordon
