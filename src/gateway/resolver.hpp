// The host's look-ups of granted names. A fetch asks for one name a thousand times at once, and a
// name server may drop some of such a burst.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace cordon::gateway {

using Addresses = std::vector<std::string>;

/// Of this machine's interfaces.
Addresses own_addresses();

/// Safe from any thread.
class Resolver {
 public:
  /// Empty after a failure that may pass, and an empty list if there is no such name.
  using Ask = std::function<std::optional<Addresses>(const std::string& host)>;
  static std::optional<Addresses> ask_system(const std::string& host);

  explicit Resolver(Ask ask = ask_system,
                    std::chrono::milliseconds keeps = std::chrono::seconds(30));

  /// Callers at the same time share one look-up. If that fails each time it is tried, the last
  /// answer stands. Throws Interrupted once `stop_fd` is readable.
  Addresses look_up(const std::string& host, int stop_fd);

 private:
  struct State;
  /// A look-up cannot be cancelled, so it has a thread that may be left behind.
  std::shared_ptr<State> state_;
};

}  // namespace cordon::gateway
