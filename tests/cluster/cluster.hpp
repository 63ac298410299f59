// What holds on Kubernetes alone. scripts/with-cluster.sh starts the cluster.
#pragma once

#include "base/host/environment.hpp"
#include "support/each_engine.hpp"

namespace cordon::test {

class Cluster : public EachEngine {
 protected:
  /// The options for a new namespace, in which Cordon's account has its Role.
  static Argv new_namespace() {
    const std::string name = "case-" + host::new_id();
    engine({"create", "namespace", name});
    engine({"apply", "-n", name, "-f", fs::path(CORDON_SOURCE_DIR) / "images/cordon/role.yaml"});
    engine({"create", "-n", name, "rolebinding", "tests", "--role=cordon",
            "--serviceaccount=cordon:cordon"});
    engine({"wait", "-n", name, "--for=create", "serviceaccount/default"});
    return {"--namespace", name};
  }
  static void limit(const Argv& in_namespace, const std::string& quota) {
    engine(Argv{"create", "quota", "quota", "--hard=" + quota} + in_namespace);
    engine(Argv{"wait", "quota/quota", "--for=jsonpath={.status.hard}"} + in_namespace);
  }

  /// Of this case's one pod with that cordon.job label.
  static std::string pod_field(const std::string& job, const std::string& path) {
    return engine(
        {"get", "pods", "-l", "cordon.job=" + job, "-o", "jsonpath={.items[0]" + path + "}"});
  }
  static bool has_nothing_in(const Argv& in_namespace) {
    return engine(Argv{"get", "jobs,pods,configmaps", "-l", "cordon.run", "-o", "name"} +
                  in_namespace)
        .empty();
  }

  const std::string job = host::new_id();
  const Argv labelled{"--label", "cordon.job=" + job};
};

using ClusterLoad = Cluster;  ///< It takes minutes, and needs the node to itself.

}  // namespace cordon::test
