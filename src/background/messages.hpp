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
  std::string name;
};

/// Whose files a new sandbox starts with.
struct Source {
  std::string id;
  std::string checkpoint;  ///< Empty: those that it has now, or had last.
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
  std::optional<Source> source;
};

/// What a call wants, besides its request.
struct Purpose {
  enum class Kind : std::uint8_t {
    queue,    ///< An ordinary command.
    shell,    ///< A command beside the queue, whose caller stays.
    collect,  ///< No command: the store of changes is brought up to date.
    glance,   ///< The same, and the sandbox counts as idle.
    ping,     ///< No command: it succeeds if the sandbox is open.
    // The stdout of each of these is its answer.
    variables,   ///< The operator's.
    checkpoint,  ///< A whole one, which gets `name` unless that is empty.
    restore,     ///< It answers before the container is replaced. The next call waits for that.
    update,
  };
  Kind kind = Kind::queue;
  std::optional<protocol::FileJob> files;
  std::optional<protocol::Window> terminal;
  Environment terminal_variables;     ///< They yield to all others.
  std::optional<Journaling> lasting;  ///< The caller leaves once it has started.
  std::string name;                   ///< A checkpoint's.
  bool keeps_processes = false;       ///< As in sandbox::RunOptions, for a `shell`.
  int tests = -1;  ///< The caller's file, which gets the JSON of the command's tests.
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
