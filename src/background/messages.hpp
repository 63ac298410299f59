// What a caller and a background process say to each other. Both are the same release.
#pragma once

#include "cordon/background.hpp"
#include "environment/plan.hpp"
#include "protocol/messages.hpp"
#include "sandbox/connection.hpp"

namespace cordon::background {

using sandbox::Connection;

/// Where a command's output and result go.
struct Journaling {
  std::string id;
  Bytes max_journal;
  std::filesystem::path result_file;
};

/// Makes a new background process the owner of a run or, without a request, of a warm sandbox.
struct Job {
  environment::Plan plan;
  std::optional<Request> request;
  Journaling journaling;
  std::chrono::milliseconds idle_timeout{};
  std::optional<std::chrono::milliseconds> lasting_timeout;
  /// The sandbox is never idle, and closes when its caller hangs up.
  bool is_tied = false;
  Environment env;  ///< Below the variables of each request.
};

/// What a call wants, besides its request.
struct Purpose {
  enum class Kind : std::uint8_t {
    queue,    ///< An ordinary command.
    shell,    ///< A command beside the queue, whose caller stays.
    collect,  ///< No command: the store of changes is brought up to date.
    ping,     ///< No command: it succeeds if the sandbox is open.
  };
  Kind kind = Kind::queue;
  std::optional<protocol::FileJob> files;
  std::optional<protocol::Window> terminal;
  Environment terminal_variables;     ///< They yield to all others.
  std::optional<Journaling> lasting;  ///< The caller leaves once it has started.
};

/// One call to a warm sandbox. The descriptors that it has travel with it, in this order.
struct Call {
  Request request;
  Purpose purpose;
  bool has_input = false;
  bool has_out = false;
  bool has_err = false;
  bool has_resizes = false;
  bool wants_start = false;  ///< These two are for the caller's callbacks.
  bool wants_output = false;
};

}  // namespace cordon::background
