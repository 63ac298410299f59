// What a verdict adds to a step of GitHub Actions. Elsewhere it does nothing.
#pragma once

#include <functional>

#include "cli/arguments.hpp"
#include "cordon/review.hpp"

namespace cordon::cli {

class GitHubStep {
 public:
  /// `text_fd` takes the verdict's text. Until report(), the runner obeys nothing that is printed,
  /// since that has the repository's words.
  GitHubStep(const Arguments& arguments, int text_fd);

  /// Annotates the failed tests, and adds `markdown` to the step's summary.
  void report(const Verdicts& verdicts, const std::function<std::string()>& markdown) const;
  void report(const Review& review) const;

 private:
  void finish(const std::string& annotations, const std::string& markdown) const;

  std::string token_;  ///< Empty outside GitHub Actions.
  int fd_;
  std::string folder_;
  std::string summary_;
};

}  // namespace cordon::cli
