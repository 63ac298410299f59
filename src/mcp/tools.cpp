#include "mcp/tools.hpp"

#include "base/document/documents.hpp"
#include "policy/validate.hpp"

namespace cordon::mcp {

using document::Value;

Value tool_result(const Text& text, const Value& document, bool is_error) {
  Value structured = document::object({{"summary", trim(text.summary)}});
  for (const document::Member& member : document.members())
    structured.add(member.key, member.value);
  return text_result(text.summary + text.rest, is_error)
      .add("structuredContent", std::move(structured));
}

Value text_result(const std::string& text, bool is_error) {
  const Value content = document::object({{"type", "text"}, {"text", text}});
  return document::object({{"content", document::array({content})}, {"isError", is_error}});
}

Reason bad_arguments(const document::Invalid& error) {
  return {Code::invalid_request, error.what(), "correct the arguments"};
}

Request read_command(const document::Field& arguments) {
  constexpr std::size_t longest_script = 1U << 20U;
  constexpr std::size_t piece = 120U << 10U;
  const document::Field command = arguments.require("command");
  const std::string script = command.text();
  if (script.size() > longest_script) command.fail("is longer than 1 MiB");
  Request request = shell(script);
  // The kernel takes no argument of 128K, so the shell puts a long script together from nine.
  if (script.size() > piece) {
    request = shell(R"(eval "set --; $1$2$3$4$5$6$7$8$9")");
    request.argv.push_back(request.argv[0]);
    for (std::size_t at = 0; at < script.size(); at += piece)
      request.argv.push_back(script.substr(at, piece));
  }
  if (const auto workdir = arguments.get("workdir")) request.workdir = workdir->text();
  return request;
}

Tools::Tools(ServerOptions options) : options_(std::move(options)), workplace_(options_) {
  if (options_.pool_size > 0)
    pool_keeper_ = std::jthread([this](const std::stop_token& stop) { keep_pool(stop); });
}

Tools::Work Tools::prepare(const std::string& name, const Value& arguments) {
  static const std::map<std::string, Tool> all{{"run_shell", &Tools::run_shell},
                                               {"start_process", &Tools::start_process},
                                               {"read_process", &Tools::read_process},
                                               {"stop_process", &Tools::stop_process},
                                               {"read_file", &Tools::read_file},
                                               {"write_file", &Tools::write_file},
                                               {"edit_file", &Tools::edit_file},
                                               {"diff", &Tools::diff},
                                               {"apply", &Tools::apply},
                                               {"verify", &Tools::verify},
                                               {"verify_changes", &Tools::verify_changes},
                                               {"check", &Tools::check}};
  auto turn = std::make_shared<sandbox::Turns::Turn>(
      is_one_of(name, {"verify", "check"}) ? project_turns_ : shell_turns_);
  return [this, tool = all.at(name), arguments, turn = std::move(turn)](
             const std::stop_token& stop, std::function<void(std::string)> tell_progress) mutable {
    const auto held = std::move(turn);
    Reason reason;
    try {
      if (!held->await(stop)) throw Interrupted();
      return (this->*tool)({document::Field(arguments), stop, std::move(tell_progress)});
    } catch (const document::Invalid& error) {
      reason = bad_arguments(error);
    } catch (const std::exception& error) {
      reason = reason_of(error);
    }
    withhold_remedy(reason);
    return text_result(cat("Nothing was done: ", reason.message, "; ", reason.remedy, ".\n"), true);
  };
}

Value Tools::run_shell(const ToolCall& call) {
  Result result;
  try {
    call.arguments.allow_keys({"command", "workdir", "timeout", "stdin"});
    Request request = read_command(call.arguments);
    if (const auto timeout = call.arguments.get("timeout")) request.timeout = timeout->duration();
    Io io;
    if (const auto input = call.arguments.get("stdin")) io.input = input->text();
    policy::validate(request, options_.policy);
    result = workplace_.run(
        [&](const std::string& id) { return run_in(id, request, io, call.stop); }, call.stop);
  } catch (const document::Invalid& error) {
    result.ending = NotStarted{bad_arguments(error)};
  } catch (const std::exception& error) {
    result.ending = ending_of(error);
  }
  auto* refused = std::get_if<NotStarted>(&result.ending);
  if (refused != nullptr) withhold_remedy(refused->reason);
  for (std::string& warning : result.warnings)
    warning = replace_all(warning, "'cordon start --in ID' keeps one running in a warm sandbox",
                          "start_process keeps one running");
  return tool_result(text_for(result), document::to_value(result),
                     refused != nullptr || std::holds_alternative<Lost>(result.ending));
}

}  // namespace cordon::mcp
