// Projects that real package managers install and real runners test, on a real engine.
#pragma once

#include "base/host/environment.hpp"
#include "support/each_engine.hpp"

namespace cordon::test {

using ProjectFiles = std::map<std::string, std::string>;

class Project : public EachEngine {
 protected:
  Project() {
    fs::create_directories(home);
    caller.env = {{"HOME", home},
                  {"PATH", host::variable("PATH").value_or("")},
                  {"XDG_CACHE_HOME", host::cache_folder().parent_path()}};
  }

  void write_all(const ProjectFiles& files) const {
    for (const auto& [name, content] : files) write(name, content);
  }
  /// Goes on in a new workspace with these files.
  void start_project(const ProjectFiles& files) {
    workspace = root / host::new_id();
    write_all(files);
  }
  void put_on_path(const fs::path& folder) { caller.env["PATH"].insert(0, cat(folder, ":")); }

  /// Runs a script in the workspace, as the caller would. It must succeed.
  std::string on_host(const std::string& script) const {
    const Ran ran = run_program({"sh", "-ec", script}, in_workspace(caller));
    if (ran.status != 0) throw std::runtime_error(cat(script, ": ", ran.out, ran.err));
    return ran.out;
  }

  /// Whether `cordon verify OPTIONS` gives this status or basis. It leaves the verdict in `last`.
  testing::AssertionResult gives(std::string_view expected, const Argv& options = {}) {
    last = verdict_of(options, caller);
    const std::string& found = last[last["basis"].is_null() ? "status" : "basis"].text();
    return (found == expected ? testing::AssertionSuccess() : testing::AssertionFailure())
           << found << ": " << detail() << "\n"
           << warnings();
  }
  const std::string& detail() const { return last["detail"].text(); }
  std::string warnings() const { return document::serialize(last["warnings"]); }

  /// Runs the command that the last verdict advises, as in "run 'npm ci'".
  void follow_advice() const {
    const auto start = detail().find("run '");
    if (start == std::string::npos) throw std::runtime_error("no advice in: " + detail());
    on_host(detail().substr(start + 5, detail().find('\'', start + 5) - start - 5));
  }

  const fs::path home = root / "home";
  Setting caller;
  document::Value last;
  const Argv drafted{"--auto"};
  const Argv with_own_tools{"--auto", "--toolchain", "auto"};
};

/// It tests a package manager or Cordon's own logic, so one engine is enough.
using AnyEngineProject = Project;
/// So does this, and it takes so long that only --all runs it.
using Lengthy = Project;

}  // namespace cordon::test
