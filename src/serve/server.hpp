// `cordon serve`: each call is one of the library's, for a client that is the operator.
#pragma once

#include <filesystem>
#include <functional>
#include <stop_token>

#include "background/messages.hpp"

namespace cordon::serve {

struct ServerOptions {
  std::filesystem::path executable;  ///< As in DetachOptions.
  /// Reads the flags of `cordon open`.
  std::function<background::Job(const std::vector<std::string>&, const std::stop_token&)> read_job;
};

/// Serves one client until `in` ends, `out` closes or `stop` fires. Leaves no container.
void serve(const ServerOptions& options, int in, int out, const std::stop_token& stop);

}  // namespace cordon::serve
