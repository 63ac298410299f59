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
      : catalogue_(tool_catalogue(options.policy, options.allow_apply)),
        tools_(options),
        peer_(out, stop) {}

  void run(int in) {
    peer_.read_lines(
        in, largest_message, [this](std::string_view line) { handle(line); },
        [this](const rpc::Error& error) { peer_.send(response(error, agreed_)); });
  }

 private:
  /// Gathers the answers to one line, and sends them when its last holder lets go.
  class Reply {
   public:
    Reply(Server& server, bool is_batch) : server_(server), is_batch_(is_batch) {}
    ~Reply() {
      if (!answers_.empty()) server_.peer_.send(is_batch_ ? cat('[', answers_, ']') : answers_);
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

  void handle(std::string_view text) {
    try {
      const Line line = parse_line(text, agreed_);
      const auto reply = std::make_shared<Reply>(*this, line.is_batch);
      for (const document::Value& document : line.messages) handle(document, reply);
    } catch (const rpc::Error& error) {
      peer_.send(response(error, agreed_));
    }
  }

  void handle(const document::Value& document, const std::shared_ptr<Reply>& reply) {
    try {
      const auto message = read_message(document);
      if (!message) return;
      if (message->id.is_null()) {
        if (message->method == "notifications/cancelled")
          peer_.cancel(message->params["requestId"]);
      } else if (message->method == "tools/call") {
        start_call(*message, reply);
      } else {
        if (message->method == "initialize") agreed_ = agreed_version(*message);
        reply->add(response(*message, describe_server(*message, catalogue_)));
      }
    } catch (const rpc::Error& error) {
      reply->add(response(error, agreed_));
    }
  }

  void start_call(const Message& request, std::shared_ptr<Reply> reply) {
    const std::string& name = request.params["name"].text();
    const auto& offered = catalogue_.items();
    if (none_of(offered, [&](const auto& tool) { return tool["name"].text() == name; }))
      throw rpc::Error(request.id, ErrorCode::invalid_params, "Unknown tool: " + quote(name));
    peer_.start(request.id, most_calls,
                [this, request, work = tools_.prepare(name, request.params["arguments"]),
                 reply = std::move(reply)](const std::stop_token& token) {
                  std::string answer;
                  try {
                    Progress progress(request, [&](const std::string& line) {
                      if (!token.stop_requested()) peer_.send(line);
                    });
                    answer = response(request, work(token, [&](std::string text) {
                                        progress.set_message(std::move(text));
                                      }));
                  } catch (const std::exception& error) {
                    answer =
                        response(rpc::Error(request.id, ErrorCode::internal, error.what()), {});
                  }
                  // The protocol wants no answer to a call that was cancelled.
                  if (!token.stop_requested()) reply->add(answer);
                });
  }

  document::Value catalogue_;
  Tools tools_;
  std::string agreed_;  ///< The revision of the handshake, if there was one.
  rpc::Peer peer_;      ///< Last, so that its calls end before what they use.
};

}  // namespace

void serve(const ServerOptions& options, int in, int out, const std::stop_token& stop) {
  Server(options, out, stop).run(in);
}

}  // namespace cordon::mcp
