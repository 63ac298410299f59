#pragma once

#include <optional>
#include <stdexcept>

#include "base/document/value.hpp"
#include "base/model/refusal.hpp"
#include "cordon/verify.hpp"

namespace cordon::project {

/// Something kept the repository's commands from running, so nothing is known about them.
class NotRun : public std::runtime_error {
 public:
  NotRun(Basis basis, const std::string& detail, std::optional<Reason> reason = {})
      : std::runtime_error(detail), basis_(basis), reason_(std::move(reason)) {}

  static NotRun from(const Reason& reason);
  /// Whatever was thrown on the way to a sandbox.
  static NotRun from(const std::exception& error);

  /// For a caller that has no verdict to give.
  Refusal refusal(const std::string& remedy) const;

  Basis basis() const { return basis_; }
  const std::optional<Reason>& reason() const { return reason_; }

 private:
  Basis basis_;
  std::optional<Reason> reason_;
};

/// For a caller that has no verdict to give: a mistake in a file or a name becomes a Refusal.
template <class Work>
auto refusing_mistakes(const Work& work) {
  try {
    return work();
  } catch (const document::Invalid& error) {
    throw Refusal(Code::invalid_request, error.what(), "correct that file");
  } catch (const NotRun& failure) {
    throw Refusal(failure.reason().value_or(
        Reason{Code::invalid_request, failure.what(), "correct that option, or the config"}));
  }
}

/// Throws NotRun for a result that says nothing about the command that `name` describes.
void throw_unless_it_ran(const std::string& name, const Result& result);

}  // namespace cordon::project
