#include "policy/fork.hpp"

#include "base/model/refusal.hpp"
#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"

namespace cordon::policy {

Policy for_fork(Policy source, const Policy& operators) {
  source.publish.clear();
  source.max_mode = operators.max_mode;
  source.allowed_images = operators.allowed_images;
  source.max_services = operators.max_services;
  source.snapshot_limit = operators.snapshot_limit;
  source.default_image = operators.default_image;
  source.no_spawn = source.no_spawn || operators.no_spawn;
  source.require_full = source.require_full || operators.require_full;
  const Kubernetes own = std::exchange(source.kubernetes, operators.kubernetes);
  source.kubernetes.context = own.context;
  source.kubernetes.namespace_name = own.namespace_name;
  return source;
}

void require_within(const Policy& fork, const Policy& source) {
  const auto granted = [](bool holds, std::string_view field) {
    if (!holds)
      throw Refusal(Code::policy_denied,
                    cat(field, ": a fork cannot have what its source was not given"),
                    "leave out that option");
  };
  const auto all_among = [](const auto& wanted, const auto&... given) {
    return all_of(wanted, [&](const auto& one) { return (has_item(given, one) || ...); });
  };
  granted(fork.network == Network::none || fork.network == source.network, "network");
  granted(all_among(fork.allow_host, source.allow_host), "allow-host");
  granted(all_among(fork.allow_read, source.allow_read, source.allow_host), "allow-read");
  granted(all_among(fork.secrets, source.secrets), "secret");
  granted(all_among(mapped(fork.publish, &PublishedPort::port),
                    mapped(source.publish, &PublishedPort::port)),
          "publish");
  granted(!fork.root || source.root, "root");
  granted(all_among(fork.show, source.show), "show");
  granted(all_among(fork.toolchains, source.toolchains) &&
              (!fork.auto_toolchains || source.auto_toolchains),
          "toolchain");
  const auto spelled = [](const Mount& mount) {
    return std::tuple(mount.source, mount.target, mount.writable);
  };
  granted(all_among(mapped(fork.mounts, spelled), mapped(source.mounts, spelled)), "mount");
  granted(fork.oci_runtime == source.oci_runtime || source.oci_runtime.empty(), "oci-runtime");

  const auto fixed = [](bool holds, std::string_view field) {
    if (!holds)
      throw Refusal(Code::invalid_request, cat(field, ": a fork has its source's"),
                    "leave out that option");
  };
  fixed(fork.mode == source.mode, "mode");
  fixed(fork.image == source.image, "image");
  fixed(fork.user == source.user, "user");
  fixed(fork.workspace == source.workspace, "workspace");
  fixed(fork.workspace_path == source.workspace_path, "workspace-path");
  fixed(all_among(fork.hide, source.hide), "hide");
}

}  // namespace cordon::policy
