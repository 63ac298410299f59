#include "mcp/tools.hpp"

#include "base/document/documents.hpp"
#include "policy/validate.hpp"
#include "sandbox/head_tail.hpp"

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
  if (const auto user = arguments.get("user")) request.user = user->text();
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
                                               {"update", &Tools::update},
                                               {"checkpoint", &Tools::checkpoint},
                                               {"restore", &Tools::restore},
                                               {"verify", &Tools::verify},
                                               {"verify_changes", &Tools::verify_changes},
                                               {"review", &Tools::review},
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
    call.arguments.allow_keys({"command", "workdir", "timeout", "stdin", "user"});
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

document::Value Tools::start_process(const ToolCall& call) {
  call.arguments.allow_keys({"command", "workdir", "user"});
  const Request request = read_command(call.arguments);
  std::string started;
  const Result result = workplace_.run(
      [&](const std::string& id) {
        const auto detached = start_in(id, request, {.max_journal = 256_MiB}, call.stop);
        if (detached) started = detached->id;
        return Result{.ending = detached ? Ending(Exited{}) : NotStarted{detached.error()}};
      },
      call.stop);
  if (const auto* refused = std::get_if<NotStarted>(&result.ending)) throw Refusal(refused->reason);
  workplace_.note_process(started);
  processes_[started] = {};
  return news_of(started, 1s, notes(result.warnings), call.stop);
}

std::string Tools::process_named(const ToolCall& call) const {
  const document::Field id = call.arguments.require("id");
  if (!processes_.contains(id.text())) id.fail("is not one that start_process returned");
  return id.text();
}

document::Value Tools::read_process(const ToolCall& call) {
  call.arguments.allow_keys({"id", "wait"});
  const auto wait = call.arguments.get("wait");
  const std::chrono::milliseconds patience =
      wait && wait->value().text() != "0" ? wait->duration() : 0ms;
  return news_of(process_named(call), std::min(patience, options_.policy.limits.timeout), "",
                 call.stop);
}

document::Value Tools::stop_process(const ToolCall& call) {
  call.arguments.allow_keys({"id"});
  const std::string id = process_named(call);
  value_or_throw(kill_detached(id));
  return news_of(id, 0ms, "", call.stop);
}

/// Waits for new output or the end, and then a moment for what belongs with it.
document::Value Tools::news_of(const std::string& id, std::chrono::milliseconds patience,
                               std::string text, const std::stop_token& stop) {
  auto read = processes_.at(id);
  std::array kept{sandbox::HeadTail(options_.policy.limits.max_output),
                  sandbox::HeadTail(options_.policy.limits.max_output)};
  std::optional<Result> ended;
  for (auto deadline = os::deadline_in(patience);;) {
    ended = value_or_throw(wait_detached_for(id, patience == 0ms ? 0ms : 50ms, stop));
    if (stop.stop_requested()) throw Interrupted();
    for (const Stream stream : {Stream::out, Stream::err}) {
      const auto index = static_cast<std::size_t>(stream);
      value_or_throw(read_journal(id, {.stream = stream, .from_byte = read.at(index)},
                                  [&](std::string_view bytes) {
                                    read.at(index) += bytes.size();
                                    kept.at(index).add(bytes);
                                    deadline = std::min(deadline, os::Clock::now() + 100ms);
                                    return true;
                                  }));
    }
    if (ended || os::Clock::now() >= deadline) break;
  }
  processes_.at(id) = read;
  const Captured out = std::move(kept[0]).finish();
  const Captured err = std::move(kept[1]).finish();
  text.insert(0, cat("Process ", id, " ", ended ? describe(ended->ending) : "is running", ".\n"));
  if (ended) text += notes(ended->warnings);
  return tool_result(
      {text, section("stdout", out) + section("stderr", err)},
      document::object(
          {{"id", id}, {"running", !ended}, {"stdout", out.text()}, {"stderr", err.text()}}),
      false);
}

}  // namespace cordon::mcp
