// A folder for each test, and assertions on results.
#pragma once

#include <gtest/gtest.h>

#include "base/model/refusal.hpp"
#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"
#include "cordon/sandbox.hpp"
#include "support/programs.hpp"

namespace cordon::test {

using namespace std::chrono_literals;

void write_file(const fs::path& path, std::string_view content, int mode = 0644);
std::string read_file(const fs::path& path);

testing::AssertionResult has(std::string_view text, std::string_view part);
testing::AssertionResult lacks(std::string_view text, std::string_view part);

/// A result's JSON in brief: "exited 3", "signaled SIGSEGV", "not_started image-missing", "lost".
std::string brief(const document::Value& result);
std::string brief(const Result& result);

/// Its code and message, as in "policy-denied: ...", or "accepted".
std::string refusal_of(const std::function<void()>& work);

/// A .cordon.yml with one profile. `commands` is on its line 3, and `more` on its line 4.
std::string profile(const std::string& commands, const std::string& more = "");

/// A named pipe that a sandboxed process can open.
class Fifo {
 public:
  explicit Fifo(fs::path path);

  const fs::path& path() const { return path_; }
  /// A heartbeat: blocks until a writer has written twice.
  void expect_ticking();
  /// True if no process has it open for writing any more, so that nothing can ever tick again.
  bool is_frozen(std::chrono::seconds patience = 0s);
  /// A gate: lets one `read line < fifo` through.
  void open_gate();

 private:
  fs::path path_;
  os::Fd fd_;
};

/// Ignores TERM and starts a grandchild in a session of its own that ticks into `fifo`.
std::string stubborn_heartbeat(const std::string& fifo);

/// An empty workspace, and config and state folders of the test's own.
class Fixture : public testing::Test {
 protected:
  Fixture();
  ~Fixture() override;

  /// Runs the executable in the workspace.
  Ran cordon(const Argv& arguments, Setting setting = {}) const;
  Running start_cordon(const Argv& arguments, Setting setting = {}) const;
  Setting in_workspace(Setting setting = {}) const;
  /// The result of `cordon run --json OPTIONS -c SCRIPT`.
  document::Value result_of(const std::string& script, const Argv& options = {}) const;
  /// The trimmed stdout of a script that must succeed.
  std::string output_of(const std::string& script, const Argv& options = {}) const;

  /// Of `cordon verify --json OPTIONS`. Also checks that the exit status goes with it.
  document::Value verdict_of(const Argv& options, Setting setting = {}) const;

  /// The id that `cordon start` or `cordon open` prints. What still lives after the test is ended.
  std::string detach(const Argv& arguments) const;
  fs::path entry_folder(const std::string& id) const { return root / "state/cordon/runs" / id; }
  /// The background process behind that id.
  pid_t owner_of(const std::string& id) const;

  /// For a case whose command ignores TERM, and that is not about the grace itself.
  static void shorten_grace() { ::setenv("CORDON_TEST_GRACE", "100ms", 1); }

  void write(const std::string& path, std::string_view content, int mode = 0644) const;
  void write_operator_config(std::string_view content) const;
  /// An executable shell script outside the workspace.
  std::string script(const std::string& name, const std::string& body) const;
  /// Commits everything in the workspace, making it a repository if it is none.
  void commit() const;

  fs::path root;
  fs::path workspace;
  std::string usual_config;  ///< What write_operator_config() adds, unless it is given an image.
};

/// For what needs no container: danger-full-access has the same supervisor and outcomes.
class HostMode : public Fixture {
 protected:
  HostMode();

  const Argv on_host{"--mode", "danger-full-access", "--engine", root / "no-engine"};
  const Policy policy{.workspace = workspace, .mode = Mode::danger_full_access};
};

}  // namespace cordon::test
