// The server's own sandbox. It is a warm one like any other, so `cordon ps` lists it.
#pragma once

#include <mutex>

#include "background/client.hpp"

namespace cordon::mcp {

struct ServerOptions;

class Workplace {
 public:
  explicit Workplace(const ServerOptions& options);
  Workplace(const Workplace&) = delete;
  Workplace& operator=(const Workplace&) = delete;
  ~Workplace();

  /// Empty until it has been opened. For any thread; the rest is for one at a time.
  std::string id() const;

  /// Opens it if need be. If it had gone, and `work` so started nothing, it is resumed for the
  /// work.
  using Work = std::function<Result(const std::string& id)>;
  Result run(const Work& work, const std::stop_token& stop);

  /// Their journals go with the server.
  void note_process(const std::string& id) { processes_.push_back(id); }

 private:
  std::unique_ptr<background::TiedSandbox> tie(background::Job job,
                                               const std::stop_token& stop) const;
  std::unique_ptr<background::TiedSandbox> open_new(const std::stop_token& stop) const;
  std::unique_ptr<background::TiedSandbox> resume(const std::stop_token& stop);
  void open(const std::stop_token& stop);
  void drop();
  std::string news_of_loss() const;

  const ServerOptions& options_;
  mutable std::mutex mutex_;  ///< For changes of `id_`, and for id().
  std::string id_;
  std::unique_ptr<background::TiedSandbox> sandbox_;  ///< Null for one that it only attached to.
  std::optional<background::Source> source_;          ///< What the next one starts from.
  bool is_resumed_ = false;
  std::vector<std::string> unsaid_warnings_;
  std::optional<std::string> lost_;  ///< The last one that went away, until the model is told.
  std::vector<std::string> processes_;
};

}  // namespace cordon::mcp
