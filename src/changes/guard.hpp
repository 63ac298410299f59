// Where nothing that comes out of a sandbox may be written.
#pragma once

#include "base/host/files.hpp"
#include "base/text/glob.hpp"
#include "changes/store.hpp"

namespace cordon::changes {

/// Paths are absolute, and real up to their last name.
class Guard {
 public:
  /// `configs` are project configs besides those with the usual names.
  explicit Guard(const About& about, const std::vector<fs::path>& configs = {});

  /// As in "is hidden". Empty if it may be written.
  std::string why_not(const std::string& path, FileState::Kind kind) const;

  /// It is a project's config, or decides where a link of that name leads.
  bool is_config(const std::string& path) const;
  /// Counts what a config would lead to once this link exists.
  void note_new_link(const fs::path& path, const std::string& target);

 private:
  bool holds(const fs::path& folder, std::string_view path) const;
  bool is_on(const host::Route& route, const std::string& path) const;

  About about_;
  bool folds_;  ///< As host::folds_names().
  std::vector<Glob> hidden_;
  std::vector<fs::path> git_folders_;
  std::vector<host::Route> own_;
  std::vector<host::Route> configs_;
};

}  // namespace cordon::changes
