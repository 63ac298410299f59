#pragma once

#include <filesystem>
#include <string_view>

#include "base/os/fd.hpp"

namespace cordon::host {

/// A report that the operator asked for. It is claimed before anything runs, so that a bad path is
/// refused early, and so that a command that can write next to it cannot redirect or forge it.
class OutputFile {
 public:
  /// Removes an earlier report. Throws std::system_error.
  explicit OutputFile(const std::filesystem::path& path);

  void write(std::string_view content) const;
  /// For content that `produce` gives in pieces to the function that it is called with.
  using Sink = std::function<void(std::string_view)>;
  void write_pieces(const std::function<void(const Sink&)>& produce) const;

 private:
  std::filesystem::path path_;
  os::Fd folder_;
  os::Fd direct_;  ///< For a pipe or a device, or a file whose folder is not writable.
};

}  // namespace cordon::host
