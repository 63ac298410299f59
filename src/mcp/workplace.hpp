// The server's own sandbox. It is a warm one like any other, so `cordon ps` lists it.
#pragma once

#include <mutex>

#include "background/client.hpp"

namespace cordon::mcp {

struct ServerOptions;

class Workplace {
 public:
  explicit Workplace(const ServerOptions& options) : options_(options) {}
  Workplace(const Workplace&) = delete;
  Workplace& operator=(const Workplace&) = delete;
  ~Workplace();

  /// Empty until it has been opened. For any thread; the rest is for one at a time.
  std::string id() const;

  /// Opens it if need be. If it had gone, and `work` so started nothing, a new one gets the work.
  using Work = std::function<Result(const std::string& id)>;
  Result run(const Work& work, const std::stop_token& stop);

  /// Their journals go with the server.
  void note_process(const std::string& id) { processes_.push_back(id); }

 private:
  std::unique_ptr<background::TiedSandbox> open(const std::stop_token& stop);
  void drop();

  const ServerOptions& options_;
  mutable std::mutex mutex_;  ///< For changes of `sandbox_`, and for id().
  std::unique_ptr<background::TiedSandbox> sandbox_;
  std::vector<std::string> unsaid_warnings_;
  std::optional<std::string> lost_;  ///< The last one that went away, until the model is told.
  std::vector<std::string> processes_;
};

}  // namespace cordon::mcp
