#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cordon {

/// A pattern for paths relative to a tree. `*`, `?` and `[...]` stay within one name, and `**`
/// stands for any number of folders.
class Glob {
 public:
  /// Matches from the root of the tree.
  static Glob anchored(std::string_view pattern);
  /// As in .gitignore: a pattern without an inner slash matches at any depth.
  static Glob floating(std::string_view pattern);
  /// The pattern that matches only `path`.
  static std::string literal(std::string_view path);

  /// From then on it compares names as `fold` spells them.
  void fold_names(std::string (*fold)(std::string_view));

  /// Whether `path`, or a folder that holds it, matches.
  bool covers(std::string_view path) const;
  /// Whether anything below `folder` could match.
  bool reaches_into(std::string_view folder) const;
  /// What remains of the pattern once it has matched all of `path`, for each way in which it can:
  /// empty where nothing remains. Not listed is what a leading `**` would match anywhere.
  std::vector<std::string> rests_after(std::string_view path) const;

 private:
  /// For each number of parts, whether `path` can use up that many. Ends at the first whole match.
  std::vector<char> follow(std::string_view path) const;

  std::vector<std::string> parts_;
  std::string (*fold_)(std::string_view) = nullptr;
};

std::vector<Glob> anchored_globs(const std::vector<std::string>& patterns);
bool any_covers(const std::vector<Glob>& globs, std::string_view path);

}  // namespace cordon
