#include "serve/server.hpp"

#include <map>

#include "api/documents.hpp"
#include "background/client.hpp"
#include "background/journal/entry.hpp"
#include "base/document/documents.hpp"
#include "base/host/capture.hpp"
#include "base/text/hash.hpp"
#include "serve/calls.hpp"

namespace cordon::serve {
namespace {

using document::object;
using document::serialize;
using document::Value;

constexpr std::size_t most_calls = 1024;

/// Those that close with the server.
class OwnSandboxes {
 public:
  ~OwnSandboxes() {
    std::vector<std::jthread> closing;
    for (auto& entry : open_) closing.emplace_back([&sandbox = *entry.second] { sandbox.close(); });
  }

  void add(std::unique_ptr<background::TiedSandbox> sandbox) {
    const std::lock_guard lock(mutex_);
    open_[sandbox->id()].swap(sandbox);
  }
  /// Null if it is another's.
  std::unique_ptr<background::TiedSandbox> take(const std::string& id) {
    const std::lock_guard lock(mutex_);
    auto node = open_.extract(id);
    return node ? std::move(node.mapped()) : nullptr;
  }

 private:
  std::mutex mutex_;
  std::map<std::string, std::unique_ptr<background::TiedSandbox>> open_;
};

class Service {
 public:
  Service(const ServerOptions& options, int out, const std::stop_token& stop)
      : options_(options), peer_(out, stop) {}

  void run(int in) {
    peer_.read_lines(
        in, largest_message, [this](std::string_view line) { take(line); },
        [this](const rpc::Error& error) { peer_.send(rpc::response(error)); });
  }

 private:
  void take(std::string_view line) {
    try {
      const auto document = rpc::parse_line(line);
      const auto message = document ? rpc::read_message(*document) : std::nullopt;
      if (message && message->method == "cancel") peer_.cancel(message->params["id"]);
      if (!message || message->id.is_null()) return;
      peer_.start(message->id, most_calls,
                  [this, id = message->id, call = read_call(*message)](
                      const std::stop_token& stop) { peer_.send(respond(id, call, stop)); });
    } catch (const rpc::Error& error) {
      peer_.send(rpc::response(error));
    }
  }

  std::string respond(const Value& id, const Call& call, const std::stop_token& stop) {
    try {
      return rpc::response(id, answer(id, call, stop));
    } catch (const std::exception& error) {
      return rpc::response(rpc::Error(
          id, stop.stop_requested() ? rpc::ErrorCode::cancelled : rpc::ErrorCode::refused,
          error.what(), document::to_value(reason_of(error))));
    }
  }

  /// As JSON.
  std::string answer(const Value& id, const Call& call, const std::stop_token& stop) {
    const std::string& box = call.sandbox;
    const auto warnings_of = [](Expected<Copied> copied) {
      return serialize(object({{"warnings", value_or_throw(std::move(copied)).warnings}}));
    };
    const auto changes_of = [](auto found) {
      return serialize(changes::to_value(value_or_throw(std::move(found))));
    };
    const auto checkpoint_of = [](Expected<CheckpointEntry> entry) {
      return serialize(value_of_checkpoint(value_or_throw(std::move(entry))));
    };
    switch (call.method) {
      case Method::hello:
        return serialize(object({{"protocol", protocol_version}, {"version", CORDON_VERSION}}));
      case Method::open: return serialize(open(call, stop));
      case Method::close: return serialize(close(call));
      case Method::run: return run_command(id, call, stop);
      case Method::read_file:
      case Method::write_file: return transfer(call, stop);
      case Method::copy_in: return warnings_of(copy_into(box, call.host_path, call.path, stop));
      case Method::copy_out: return warnings_of(copy_from(box, call.path, call.host_path, stop));
      case Method::diff: return changes_of(diff_of(box, {.paths = call.paths}, stop));
      case Method::apply:
        return changes_of(apply_from(box, {.paths = call.paths, .branch = call.name}, stop));
      case Method::update: return changes_of(update_copy(box, stop));
      case Method::checkpoint: return checkpoint_of(make_checkpoint(box, call.name, stop));
      case Method::restore: return checkpoint_of(restore_checkpoint(box, call.name, stop));
      case Method::checkpoints:
        return serialize(object(
            {{"checkpoints", mapped(value_or_throw(list_checkpoints(box)), value_of_checkpoint)}}));
      case Method::verify: return judge("verify", call, stop);
      case Method::review: return judge("review", call, stop);
    }
    return "null";
  }

  Value open(const Call& call, const std::stop_token& stop) {
    auto sandbox = std::make_unique<background::TiedSandbox>(
        options_.executable, options_.read_job(call.flags, stop), stop);
    Value opened =
        object({{"id", sandbox->id()},
                {"image_workdir",
                 document::or_null(background::store_of(sandbox->id()).origin().image_workdir)},
                {"warnings", sandbox->warnings()}});
    if (stop.stop_requested()) throw Interrupted();
    own_.add(std::move(sandbox));
    return opened;
  }

  Value close(const Call& call) {
    const std::string id = journal::find_id(call.sandbox);
    const auto own = own_.take(id);
    const auto closed = guarded([&] {
      return call.discards ? background::close_and_discard(id)
             : own         ? own->close()
                           : value_or_throw(close_warm(id));
    });
    // It may have died, and left nothing.
    const Cleanup cleanup = !closed && own ? own->close() : value_or_throw(closed);
    return object({{"cleanup", to_string(cleanup)},
                   {"kept", background::store_of(id).exists()},
                   {"warnings", background::losses_of(id).warnings}});
  }

  std::string run_command(const Value& id, const Call& call, const std::stop_token& stop) {
    Io io{.input = call.data ? Stdin(*call.data) : Stdin()};
    if (call.streams) {
      io.on_output = [&](Stream stream, std::string_view bytes) {
        peer_.send(rpc::notification(
            "output", object({{"id", id},
                              {"stream", stream == Stream::out ? "stdout" : "stderr"},
                              {"data", to_base64(bytes)}})));
        return true;
      };
    }
    const os::Fd tests = call.names_tests ? host::unnamed_file() : os::Fd();
    using Kind = background::Purpose::Kind;
    const Result result =
        background::call(call.sandbox, call.request,
                         {.kind = call.keeps_processes ? Kind::shell : Kind::queue,
                          .keeps_processes = call.keeps_processes,
                          .tests = tests.get()},
                         io, stop);
    if (const auto* refused = std::get_if<NotStarted>(&result.ending))
      throw Refusal(refused->reason);
    std::string json = serialize(document::to_value(result));
    if (!tests || ::lseek(tests.get(), 0, SEEK_SET) != 0) return json;
    const std::string named = os::read_up_to(tests.get(), SIZE_MAX / 2, "cannot read the tests");
    return json.insert(1, cat(R"("tests":)", named.empty() ? "null" : named, ','));
  }

  static std::string transfer(const Call& call, const std::stop_token& stop) {
    using Kind = protocol::FileJob::Kind;
    const protocol::FileJob job{.kind = call.data ? Kind::write : Kind::read,
                                .path = call.path,
                                .max_bytes = call.max_bytes};
    std::string content;
    sandbox::read_bytes(
        [&](const Io& io) {
          return background::call_for_files(call.sandbox, job, io, stop, call.request.user);
        },
        call.data.value_or(""), [&](std::string_view bytes) { content += bytes; });
    return call.data ? "{}" : cat(R"({"data":")", to_base64(content), R"("})");
  }

  /// The subcommand itself has all of its options and reports.
  std::string judge(const char* subcommand, const Call& call, const std::stop_token& stop) const {
    host::Command command{
        .argv = {options_.executable, subcommand, "--json"}, .cwd = ".", .ends_with_thread = true};
    append(command.argv, call.flags);
    const host::Completed done = host::capture(
        command, {.timeout = std::chrono::days(365), .stop = stop, .max_out = SIZE_MAX / 2});
    const std::string_view json = trim(done.out);
    if (json.starts_with('{') && json.ends_with('}') && !contains(json, "\n"))
      return std::string(json);
    throw Refusal(Code::start_failed,
                  cat("'cordon ", subcommand, "' gave no result: ", trim(done.err)),
                  "run it by hand");
  }

  const ServerOptions& options_;
  OwnSandboxes own_;
  rpc::Peer peer_;  ///< Last, so that its calls end before what they use.
};

}  // namespace

void serve(const ServerOptions& options, int in, int out, const std::stop_token& stop) {
  Service(options, out, stop).run(in);
}

}  // namespace cordon::serve
