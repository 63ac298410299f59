// The next step for a tool that the sandbox lacks, from what the caller has on the host.
#pragma once

#include <stop_token>
#include "ecosystems/callers_tools.hpp"
#include "ecosystems/inspection.hpp"
#include "policy/facts.hpp"

namespace cordon::preflight {

using ecosystems::Finding;

class Adviser {
 public:
  Adviser(const Policy& policy, const policy::Additions& additions, const project::Files& files,
          std::stop_token stop);

  /// The finding's problem and the one step that leads on from it.
  std::string explain(const Finding& finding) const;
  /// For a borrowed environment whose interpreter is not in the sandbox.
  Finding broken_environment() const;
  /// Empty unless the caller's program is another version than the one at `inside`.
  std::string difference(const std::string& program, const std::string& inside,
                         const ecosystems::Inspection& inspection) const;

 private:
  std::string remedy_for(const Finding& finding) const;
  std::string remedy_for_packages(const Finding& finding) const;
  std::string version_on_host(const std::filesystem::path& program) const;
  bool is_host_image() const { return policy_.image == policy::host_image; }

  const Policy& policy_;
  const policy::Additions& additions_;
  ecosystems::CallersTools tools_;
  std::stop_token stop_;
};

}  // namespace cordon::preflight
