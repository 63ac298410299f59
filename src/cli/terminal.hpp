// The host's side of a command's terminal.
#pragma once

#include "base/os/fd.hpp"
#include "cordon/request.hpp"
#include "cordon/result.hpp"
#include "protocol/messages.hpp"

namespace cordon::cli {

/// There is one at a time. Keys go to the command as bytes, so Ctrl-C is for its foreground job.
class HostTerminal {
 public:
  HostTerminal();
  ~HostTerminal();

  static protocol::Window window();
  /// Gives a Window after each change of size.
  int resizes() const { return resizes_.read.get(); }

  /// Adds stdin to `io`, and the switch to raw mode. Until the start, Ctrl-C still cancels.
  static Io attached(Io io);
  /// Also undoes the modes that this command's output may have set.
  static void restore_after(const Result& result);
  /// TERM and the like.
  static Environment variables();

 private:
  os::Pipe resizes_ = os::make_pipe();
};

}  // namespace cordon::cli
