// The client of Kubernetes. It finds the cluster and the credentials as it always does.
#pragma once

#include "base/document/value.hpp"
#include "base/host/capture.hpp"
#include "base/model/refusal.hpp"
#include "policy/facts.hpp"

namespace cordon::backend {

struct Kubectl {
  std::string program;
  std::string context;
  std::string namespace_name;
  std::string config_files;  ///< KUBECONFIG, with absolute paths.

  /// Refuses with engine-missing.
  static Kubectl of(const Kubernetes& settings);
  /// For a journal.
  std::string text() const;
  static Kubectl from_text(const std::string& text);

  host::Command command(const host::Argv& arguments) const;
  host::Completed ask(const host::Argv& arguments, host::CaptureOptions options = {}) const;
  /// What `get` finds. Throws a Refusal.
  std::vector<document::Value> list(const std::string& kind, const std::string& selection,
                                    const std::stop_token& stop) const;
};

/// What is known without asking the cluster.
policy::EngineFacts cluster_facts();
/// Refuses with engine-missing, -unreachable or -denied.
policy::EngineFacts probe_cluster(const Kubernetes& settings, const std::stop_token& stop);

/// Why kubectl gave no usable answer, in the cluster's own words.
Refusal cluster_fault(const host::Completed& answer);

}  // namespace cordon::backend
