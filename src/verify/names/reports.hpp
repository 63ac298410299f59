// The JUnit and TRX files that commands wrote.
#pragma once

#include "sandbox/session.hpp"
#include "verify/names/cases.hpp"

namespace cordon::verification {

inline constexpr Bytes largest_report = 16_MiB;

struct Reports {
  Cases cases;
  std::vector<std::string> warnings;
  std::string unread_failure;  ///< A file that was left out, though it seems to have a failed test.
};

/// Some runners write a test again for each try, and others let two tests have one name.
enum class SameName { is_a_retry, is_another_test };

/// Reads each file of the workspace once, and only if a command has written it.
class ReportFiles {
 public:
  ReportFiles(sandbox::Session& session, std::stop_token stop)
      : session_(session), stop_(std::move(stop)) {}

  /// It throws nothing.
  Reports read(const std::vector<std::string>& patterns, Source source, SameName same_name);

 private:
  bool is_stale(const std::filesystem::path& fetched, const std::string& path) const;

  sandbox::Session& session_;
  std::stop_token stop_;
  std::filesystem::file_time_type began_ = std::filesystem::file_time_type::clock::now();
  std::map<std::string, std::filesystem::file_time_type> read_;
};

/// Where runners leave reports by themselves, and the ecosystem that each belongs to.
struct UsualReport {
  Source source;
  const char* ecosystem;
  const char* pattern;
};

inline constexpr UsualReport usual_reports[] = {
    {Source::maven, "Maven", "**/target/*-reports/TEST-*.xml"},
    {Source::gradle, "Gradle", "**/build/test-results/**/TEST-*.xml"},
    {Source::meson, "Meson", "**/meson-logs/testlog*.junit.xml"},
    {Source::dotnet, ".NET", "**/TestResults/*.trx"}};

/// Adds the tests of one file. Throws document::Invalid. Pure.
void add_report(Cases& cases, std::string_view file_content, Source source = Source::report,
                SameName same_name = SameName::is_another_test);

}  // namespace cordon::verification
