#pragma once

#include <array>

#include "background/journal/entry.hpp"

namespace cordon::journal {

/// An entry, as its owner writes it. It counts as alive for as long as this object lives.
class Writer {
 public:
  /// Others see the entry only when it is complete.
  Writer(const std::string& id, const Meta& meta, Bytes limit = {});

  const fs::path& folder() const { return folder_; }
  /// Readable once somebody has asked for a stop.
  int control_fd() const { return control_.get(); }

  /// False once the journal takes no more; problem() then says why.
  bool append(Stream stream, std::string_view bytes);
  const std::optional<std::string>& problem() const { return problem_; }

  /// Writes the exit record, into room that was reserved at the start.
  void finish(Result result);
  void discard();

 private:
  void create(const Meta& meta);
  void write_exit(const Result& result);

  fs::path folder_;
  Bytes limit_;
  std::uint64_t written_ = 0;
  os::Fd control_;
  os::Fd reserved_;
  std::array<os::Fd, 2> streams_;
  std::optional<std::string> problem_;
};

}  // namespace cordon::journal
