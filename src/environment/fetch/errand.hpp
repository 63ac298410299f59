// A sandbox of Cordon's own, in which a build asks or fetches something. It gets none of the
// operator's mounts, variables or network, and its workspace is empty but for its inputs.
#pragma once

#include <future>
#include "environment/provide.hpp"
#include "sandbox/fetch.hpp"
#include "sandbox/session.hpp"
#include "store/store.hpp"

namespace cordon::environment {

/// What an errand on this image is opened with, before it is granted any host.
Provided workplace_on(const Plan& plan, const std::string& image);
/// Lets it read from these hosts, from the operator's `build_hosts`, and from the mirrors.
void let_read(Provided& workplace, const Plan& plan, const std::vector<std::string>& hosts);

/// Each call throws project::NotRun, a Refusal or Interrupted.
class Errand {
 public:
  Errand(const Provided& workplace, const DependencyOptions& options, std::stop_token stop);
  Errand(const Errand&) = delete;
  Errand& operator=(const Errand&) = delete;
  ~Errand();

  bool may_be_refused = false;  ///< A host, by a step that then succeeds.

  /// A next step for a failure with this output, or nothing.
  using Hint = std::function<std::string(std::string_view output)>;
  /// Shows its progress, and returns its stdout. It must succeed, and be refused no host. `step`
  /// is what it does, as in "installing node".
  std::string run(const std::string& step, const Request& request, const Hint& hint = {});

  /// These two take the files that match, by their paths from the sandbox's root. This one makes a
  /// layer's frames of them, and returns about the room that they take.
  std::uint64_t keep(const std::vector<std::string>& patterns,
                     const std::vector<std::string>& left_out, store::Writer& writer);
  /// What is in the folder `inside` comes to this machine, readable for all.
  void copy_out(const std::string& inside, const std::filesystem::path& folder);
  /// Starts to remove it, which takes a second for each 20,000 files. The destructor waits for
  /// that.
  void finish();

 private:
  void receive(const std::vector<std::string>& patterns, const std::vector<std::string>& left_out,
               const sandbox::TreeHandler& handler);

  const DependencyOptions& options_;
  std::stop_token stop_;
  host::TemporaryPath empty_;
  sandbox::Session session_;
  std::future<Cleanup> removal_;
};

/// A script of Cordon's, with arguments that stay text.
Request script_with(const std::string& script, const std::vector<std::string>& arguments);

}  // namespace cordon::environment
