// How a run gets a container from a pool: it sends its shape over the pool's socket, and gets the
// container's descriptors back. Closing that socket tells the pool to remove the container.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <stop_token>

#include "backend/channel.hpp"
#include "sandbox/connection.hpp"

namespace cordon::sandbox {

/// Has a folder for each pool, whose name starts with pool_prefix() of its project.
std::filesystem::path pools_folder();
std::string pool_prefix(const std::filesystem::path& project);
inline constexpr const char* pool_socket = "socket";

using Shape = std::vector<std::string>;

/// Besides its channel, what passes with a container from a pool to its taker.
struct Handover {
  std::string id;
  os::Fd in_use;  ///< As in backend::keep_in_use().
  os::Pipe fifo;
  os::Pipe input_fifo;
};

/// The taker's end.
class Lease {
 public:
  /// Null if no pool of that project has one ready. It never waits for a start.
  static std::unique_ptr<Lease> take(const std::filesystem::path& project,
                                     const std::function<Shape()>& shape,
                                     const std::stop_token& stop);

  /// Tells the pool that this container was of no use, and so probably its others are not.
  void reject(const std::string& why);
  bool pool_lives() const;

  Handover handover;
  std::unique_ptr<backend::Channel> channel;

 private:
  bool ask(const Shape& shape, const std::stop_token& stop);

  std::optional<Connection> pool_;
};

/// The pool's end.
class Taker {
 public:
  explicit Taker(os::Fd socket) : connection_(std::move(socket)) {}

  /// Empty if it says nothing that makes sense.
  Shape wanted(const std::stop_token& stop);
  /// From then on only the taker keeps the container alive.
  void give(Handover handover, backend::Channel& channel);
  /// False if `stop` fired first.
  bool wait_until_done(const std::stop_token& stop);
  const std::optional<std::string>& rejection() const { return rejection_; }

 private:
  Connection connection_;
  std::optional<std::string> rejection_;
};

}  // namespace cordon::sandbox
