#include "mcp/server.hpp"

#include <array>
#include <condition_variable>
#include <functional>
#include <future>
#include <list>
#include <mutex>
#include <thread>

#include "base/host/outlet.hpp"
#include "base/host/stop.hpp"
#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"
#include "mcp/protocol.hpp"

namespace cordon::mcp {
namespace {

/// Tells a client that asked for it, every two seconds, that its call is still being worked on.
class Progress {
 public:
  Progress(const Message& request, std::function<void(const std::string&)> send)
      : token_(request.params["_meta"]["progressToken"]),
        message_(request.params["name"].text()),
        send_(std::move(send)) {
    if (!token_.is_null()) thread_ = std::jthread([this](const auto& stop) { tick(stop); });
  }

  void set_message(std::string message) {
    const std::lock_guard lock(mutex_);
    message_ = std::move(message);
  }

 private:
  void tick(const std::stop_token& stop) {
    std::condition_variable_any never;
    std::unique_lock lock(mutex_);
    for (int seconds = 2;; seconds += 2) {
      never.wait_for(lock, stop, std::chrono::seconds(2), [] { return false; });
      if (stop.stop_requested()) return;
      const std::string line = progress_notification(token_, seconds, message_);
      lock.unlock();
      send_(line);
      lock.lock();
    }
  }

  document::Value token_;
  std::mutex mutex_;
  std::string message_;
  std::function<void(const std::string&)> send_;
  std::jthread thread_;
};

constexpr std::size_t most_calls = 64;

class Server {
 public:
  Server(const ServerOptions& options, int out, const std::stop_token& stop)
      : ending_(stop, {}),
        ended_(ending_.token()),
        outlet_(out),
        catalogue_(tool_catalogue(options.policy, options.allow_apply)),
        tools_(options) {}

  ~Server() {
    ending_.request_stop();
    for (Call& call : calls_) call.stop.request_stop();
  }

  void run(int in) {
    std::string buffer(65536, '\0');
    for (;;) {
      std::array entries{pollfd{in, POLLIN, 0}, pollfd{ended_.get(), POLLIN, 0}};
      os::poll_until(entries, os::never);
      if (entries[1].revents != 0) return;
      const auto count = os::read_some(in, buffer);
      if (count == 0U) break;
      take({buffer.data(), count.value_or(0)});
    }
    take("\n");
    // A script may write its calls and close. Short ones still get their answers.
    const auto deadline = os::Clock::now() + 1500ms;
    for (const Call& call : calls_) call.done.wait_until(deadline);
  }

 private:
  struct Call {
    std::string id;
    std::stop_source stop;
    std::future<void> done;  ///< Waits for the call when it is destroyed.
  };

  /// Gathers the answers to one line, and sends them when its last holder lets go.
  class Reply {
   public:
    Reply(Server& server, bool is_batch) : server_(server), is_batch_(is_batch) {}
    ~Reply() {
      if (!answers_.empty()) server_.send(is_batch_ ? cat('[', answers_, ']') : answers_);
    }

    void add(const std::string& answer) {
      const std::lock_guard lock(mutex_);
      answers_ += cat(answers_.empty() ? "" : ",", answer);
    }

   private:
    Server& server_;
    bool is_batch_;
    std::mutex mutex_;
    std::string answers_;
  };

  void take(std::string_view bytes) {
    while (!bytes.empty()) {
      const auto end = bytes.find('\n');
      if (!is_skipping_) line_ += bytes.substr(0, end);
      if (line_.size() > largest_message) {
        send(response(RpcError({}, ErrorCode::invalid_request,
                               "Invalid request: the message is larger than 4 MiB"),
                      agreed_));
        line_.clear();
        is_skipping_ = true;
      }
      if (end == std::string_view::npos) return;
      handle(std::exchange(line_, {}));
      is_skipping_ = false;
      bytes.remove_prefix(end + 1);
    }
  }

  void handle(const std::string& text) {
    calls_.remove_if(
        [](const Call& call) { return call.done.wait_for(0s) == std::future_status::ready; });
    try {
      const Line line = parse_line(text, agreed_);
      const auto reply = std::make_shared<Reply>(*this, line.is_batch);
      for (const document::Value& document : line.messages) handle(document, reply);
    } catch (const RpcError& error) {
      send(response(error, agreed_));
    }
  }

  void handle(const document::Value& document, const std::shared_ptr<Reply>& reply) {
    try {
      const auto message = read_message(document);
      if (!message) return;
      if (message->id.is_null()) {
        if (message->method == "notifications/cancelled") cancel(message->params["requestId"]);
      } else if (message->method == "tools/call") {
        start_call(*message, reply);
      } else {
        if (message->method == "initialize") agreed_ = agreed_version(*message);
        reply->add(response(*message, describe_server(*message, catalogue_)));
      }
    } catch (const RpcError& error) {
      reply->add(response(error, agreed_));
    }
  }

  void cancel(const document::Value& id) {
    for (Call& call : calls_) {
      if (call.id == document::serialize(id)) call.stop.request_stop();
    }
  }

  void start_call(const Message& request, std::shared_ptr<Reply> reply) {
    if (calls_.size() >= most_calls) {
      throw RpcError(request.id, ErrorCode::internal,
                     cat("Nothing was executed: ", most_calls, " calls are already waiting"));
    }
    const std::string& name = request.params["name"].text();
    const auto& offered = catalogue_.items();
    if (none_of(offered, [&](const auto& tool) { return tool["name"].text() == name; }))
      throw RpcError(request.id, ErrorCode::invalid_params, "Unknown tool: " + quote(name));
    Tools::Work work = tools_.prepare(name, request.params["arguments"]);
    const std::stop_source stop;
    auto done = std::async(std::launch::async, [this, request, work = std::move(work),
                                                token = stop.get_token(),
                                                reply = std::move(reply)]() mutable {
      const auto held = std::move(reply);
      std::string answer;
      try {
        Progress progress(request, [&](const std::string& line) {
          if (!token.stop_requested()) send(line);
        });
        answer = response(
            request, work(token, [&](std::string text) { progress.set_message(std::move(text)); }));
      } catch (const std::exception& error) {
        answer = response(RpcError(request.id, ErrorCode::internal, error.what()), {});
      }
      // The protocol wants no answer to a call that was cancelled.
      if (!token.stop_requested()) held->add(answer);
    });
    calls_.push_back({document::serialize(request.id), stop, std::move(done)});
  }

  void send(const std::string& line) {
    const std::lock_guard lock(output_mutex_);
    if (outlet_.write(line + '\n', ended_.get(), os::never) != host::Outlet::Outcome::written)
      ending_.request_stop();
  }

  host::EitherStop ending_;
  host::StopFd ended_;
  std::mutex output_mutex_;
  host::Outlet outlet_;
  document::Value catalogue_;
  Tools tools_;
  std::string agreed_;  ///< The revision of the handshake, if there was one.
  std::string line_;
  bool is_skipping_ = false;
  std::list<Call> calls_;  ///< Last, so that they end before what they use.
};

}  // namespace

void serve(const ServerOptions& options, int in, int out, const std::stop_token& stop) {
  Server(options, out, stop).run(in);
}

}  // namespace cordon::mcp
