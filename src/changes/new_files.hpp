// Which of a copy's new files are somebody's work, and not the output of a build.
#pragma once

#include "changes/fetcher.hpp"
#include "git/ignore.hpp"

namespace cordon::changes {

class NewFiles {
 public:
  /// `helpers` fetches the files that decide this, which are not kept.
  NewFiles(const About& about, const SentFiles& sent, git::IgnoreRules rules, Fetcher& helpers)
      : about_(about), sent_(sent), sent_rules_{std::move(rules)}, helpers_(helpers) {}

  void set_rules(git::IgnoreRules rules) { sent_rules_ = {std::move(rules)}; }

  struct Chosen {
    std::vector<const Found*> files;
    std::set<std::string> moved;      ///< The new files that seem to be deleted ones.
    std::vector<std::string> closed;  ///< The folders that may hold more.
  };
  /// Those that git does not ignore, by the rules that were sent or by the copy's own; those that
  /// the copy's git tracks; and those that were moved.
  Chosen choose(const Listing& listing, const std::stop_token& stop);

 private:
  /// Git is asked about each path once.
  struct Rules {
    git::IgnoreRules rules;
    std::unordered_map<std::string, bool> answers{};
    /// Removes those that it does not ignore.
    void keep_ignored(std::set<std::string>& paths, const std::stop_token& stop);
  };
  git::IgnoreRules rules_now(const Listing& listing, const std::stop_token& stop);
  void remove_tracked(std::set<std::string>& paths, const Listing& listing,
                      const std::stop_token& stop);
  std::set<std::string> find_moved(const Listing& listing, const std::stop_token& stop);

  std::set<std::string> find_namesakes(const Listing& listing) const;

  const About& about_;
  const SentFiles& sent_;
  Rules sent_rules_;
  Rules own_rules_;
  Fetcher& helpers_;
};

}  // namespace cordon::changes
