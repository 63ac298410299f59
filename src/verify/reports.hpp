// The JUnit files that a profile's commands wrote.
#pragma once

#include "cordon/verify.hpp"
#include "sandbox/session.hpp"

namespace cordon::verification {

struct Reports {
  std::optional<Tests> tests;  ///< Unset if there was no file that could be read.
  std::vector<std::string> warnings;
  std::string unread_failure;  ///< A file that was left out, though it seems to have a failed test.
};

/// Some runners write a test again for each try, and others let two tests have one name.
enum class SameName { is_a_retry, is_another_test };

/// Those that were written since `began`. It throws nothing.
Reports read_reports(sandbox::Session& session, const std::vector<std::string>& patterns,
                     std::filesystem::file_time_type began, SameName same_name,
                     const std::stop_token& stop);

/// Adds the tests of one file. Throws document::Invalid. Pure.
void add_report(Tests& tests, std::string_view file_content,
                SameName same_name = SameName::is_another_test);

}  // namespace cordon::verification
