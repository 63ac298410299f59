// The host's loop: one thread reads the channel, and sorts its frames into a queue for each stream.
#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <thread>

#include "backend/channel.hpp"
#include "base/os/special_files.hpp"
#include "gateway/gateway.hpp"

namespace cordon::sandbox {

class Streams {
 public:
  /// Nothing else may use the channel until stop(). Frames of stdin and of connections go through
  /// `input_fifo` if there is one.
  explicit Streams(backend::Channel& channel, gateway::Gateway* gateway = nullptr,
                   os::Fd input_fifo = {});
  ~Streams() { stop(); }

  /// One stream, for one thread. It must not outlive its Streams.
  class Handle {
   public:
    /// Called on the loop's thread when a frame ends the stream, however far behind its reader is.
    using OnLast = std::function<void(const protocol::Frame&)>;

    explicit Handle(Streams& streams, OnLast on_last = {});
    ~Handle();

    /// These never block.
    void send(protocol::Type type, std::string_view payload = {}) const;
    template <class Message>
    void send(const Message& message) const {
      send(Message::type, protocol::encode(message));
    }
    /// Valid until the next call. Empty if none has come. Throws once none can come any more.
    std::optional<protocol::Frame> next();

    /// Readable when next() may have more to say.
    int ready_fd() const { return ready_.fd(); }

   private:
    friend class Streams;
    Streams& streams_;
    protocol::StreamId id_ = 0;
    OnLast on_last_;
    os::Event ready_;
    std::string queued_;  ///< Frames, as the loop adds them.
    std::string taken_;
    std::string_view unread_;  ///< The rest of those taken.
  };

  bool has_failed() const;
  /// It failed because the channel ended.
  bool went_away() const { return went_away_; }
  /// Readable once it has.
  int failed_fd() const { return failed_.fd(); }
  /// Fails the streams that are left, and gives the channel back.
  void stop();

 private:
  void loop(const std::stop_token& stop);
  void route(const protocol::Frame& frame);
  void fail(const std::string& why);

  backend::Channel& channel_;
  bool has_input_fifo_;
  mutable std::mutex mutex_;  ///< For the channel, the members below, and each handle's queue.
  protocol::Link input_;
  gateway::Gateway* gateway_;  ///< Null if there is none, and after a failure.
  std::map<protocol::StreamId, Handle*> handles_;
  protocol::StreamId last_id_ = 0;
  std::optional<std::string> failure_;
  std::atomic<bool> went_away_ = false;
  os::Event failed_;
  os::Event wake_;
  std::jthread thread_;
};

}  // namespace cordon::sandbox
