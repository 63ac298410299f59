// The tools for processes that last between calls.
#include "mcp/tools.hpp"
#include "sandbox/head_tail.hpp"

namespace cordon::mcp {

using namespace std::chrono_literals;

document::Value Tools::start_process(const ToolCall& call) {
  call.arguments.allow_keys({"command", "workdir"});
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
