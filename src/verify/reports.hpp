// The JUnit files that a profile's commands wrote.
#pragma once

#include "cordon/verify.hpp"
#include "sandbox/session.hpp"

namespace cordon::verification {

struct Reports {
  std::optional<Tests> tests;  ///< Unset if there was no file that could be read.
  std::vector<std::string> warnings;
};

/// A verdict stands without them, so this throws nothing.
Reports read_reports(sandbox::Session& session, const std::vector<std::string>& patterns,
                     const std::stop_token& stop);

/// Adds the tests of one file. Throws document::Invalid. Pure.
void add_report(Tests& tests, std::string_view file_content);

}  // namespace cordon::verification
