// One command, and where its bytes come from and go.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "cordon/policy.hpp"

namespace cordon {

/// A request may come from an untrusted party: it can only narrow the policy.
struct Request {
  std::vector<std::string> argv{};
  std::string workdir{};  ///< Relative to the workspace, or an absolute path in the sandbox.
  Environment env{};
  std::optional<std::chrono::milliseconds> timeout{};
  std::optional<Mode> mode{};
  bool no_spawn = false;
  /// With Policy::root: a name of the sandbox's /etc/passwd, UID or UID:GID. $HOME is that user's.
  std::string user{};
};

/// A request that gives `script` to /bin/sh inside the sandbox.
Request shell(std::string script);

enum class Stream { out, err };

/// A file descriptor that stays the caller's: Cordon neither closes it nor changes its flags.
struct Descriptor {
  int fd = -1;
};

/// A command's stdin: empty, these bytes, or what a descriptor gives.
using Stdin = std::variant<std::monostate, std::string, Descriptor>;

/// The result always holds the head and tail of each stream; these see every byte.
struct Io {
  Stdin input{};
  /// A slow reader slows the command. One that closes its end cancels the run.
  std::optional<Descriptor> out{};
  std::optional<Descriptor> err{};
  /// Called on the thread that runs the command. Returning false cancels the run.
  std::function<bool(Stream, std::string_view)> on_output{};
  /// Called once the program has been executed.
  std::function<void()> on_started{};
};

}  // namespace cordon
