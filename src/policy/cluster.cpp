#include "policy/cluster.hpp"

#include "base/text/strings.hpp"

namespace cordon::policy {

void refuse_what_a_pod_lacks(const Policy& policy) {
  constexpr const char* cause = ": a pod cannot see this machine's files";
  if (policy.mode != Mode::scratch) {
    throw Refusal(Code::workspace_invisible, cat("mode ", to_string(mode_of(policy)), cause),
                  "use --mode scratch, which sends a copy");
  }
  if (policy.root)
    throw Refusal(Code::invalid_request, "root: the restricted Pod Security level has no such pod",
                  "leave out --root, or use Podman or Docker");
  if (policy.image == host_image)
    throw Refusal(Code::image_refused, cat("the host image", cause), "name an image with --image");
  if (policy.auto_toolchains || !policy.toolchains.empty()) {
    throw Refusal(Code::invalid_request, cat("toolchain", cause),
                  "leave it out, and name an image that has the tools");
  }
  if (!policy.mounts.empty()) {
    throw Refusal(Code::invalid_request, cat("mount", cause),
                  "leave it out; 'cordon cp' copies files into an open sandbox");
  }
  constexpr const char* level = ": the restricted Pod Security level has no such pod";
  if (policy.network == Network::host) {
    throw Refusal(Code::invalid_request, cat("network host", level),
                  "use --network bridge, which is the cluster's network");
  }
  if (policy.user && policy.user->uid == 0)
    throw Refusal(Code::invalid_request, cat("user 0", level), "name another user");
  if (!policy.oci_runtime.empty()) {
    throw Refusal(Code::invalid_request, "oci-runtime: a cluster has runtime classes instead",
                  "set kubernetes.runtime_class in the operator's config");
  }
}

void plan_for_pod(Plan& plan) {
  protocol::Setup& setup = plan.setup;
  setup.confines_sockets = plan.policy.network == Network::none;
  setup.asks_about_image = setup.is_logged = true;
  setup.name_server.clear();  // It would need a UDP socket.
  // No link can be put into the image. /workspace becomes a second mount, and the others go.
  std::erase_if(setup.aliases, [&](const std::string& alias) {
    return alias != inside::workspace &&
           (plan.additions.service_of || plan.image_links.contains(alias));
  });
  if (plan.additions.service_of) setup.alias_folders.clear();
  // Otherwise glibc gives a server "::" first, for which there is no socket.
  if (setup.confines_sockets) plan.etc_files["/etc/gai.conf"] = "precedence ::ffff:0:0/96 100\n";
  plan.etc_files["/etc/hosts"] = hosts_file(plan);
}

ImageFacts usual_facts(const std::string& image) {
  struct Known {
    std::string_view name;
    const char* program;
    std::uint16_t port;
  };
  const auto name = base_name(std::string_view(image).substr(0, image.find('@')));
  for (const auto& known : {Known{"postgres", "postgres", 5432},
                            {"postgis", "postgres", 5432},
                            {"pgvector", "postgres", 5432},
                            {"mysql", "mysqld", 3306},
                            {"mariadb", "mariadbd", 3306},
                            {"redis", "redis-server", 6379},
                            {"valkey", "valkey-server", 6379},
                            {"mongo", "mongod", 27017}}) {
    if (name.substr(0, name.find(':')) != known.name || contains(image, "bitnami")) continue;
    ImageFacts facts{
        .entrypoint = {"docker-entrypoint.sh"}, .command = {known.program}, .ports = {known.port}};
    // A pod's folders are root's, and PostgreSQL takes only one that is its own user's.
    if (known.port == 5432) facts.env = {"PGDATA=/tmp/pgdata"};
    return facts;
  }
  return {};
}

}  // namespace cordon::policy
