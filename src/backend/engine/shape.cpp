
#include "backend/engine/argv.hpp"
#include "backend/engine/engines.hpp"
#include "base/host/environment.hpp"
#include "base/host/files.hpp"
#include "base/host/supervisor_file.hpp"
#include "base/os/proc.hpp"
#include "base/text/hash.hpp"
#include "base/text/strings.hpp"

namespace cordon::backend {
namespace {

std::string digest(std::string_view what, std::string_view content) {
  return cat(what, " (", content_hash(content).substr(0, 24), ")");
}

/// A mount holds on to the file that was there at the start, and sees no later mount below it.
void add_source(std::vector<std::string>& shape, const policy::Source& source) {
  for (const auto& [below, id] : source.submounts)
    shape.push_back(
        cat("the mount at ", child_path(source.path, below), " (", id.device, ":", id.inode, ")"));
}

/// What an engine reads at a container's start.
std::string engines_files(const policy::Plan& plan, const EngineFacts& engine) {
  std::vector<std::filesystem::path> files;
  if (plan.policy.network != Network::none) files = {"/etc/resolv.conf", "/etc/hosts"};
  if (engine.kind == EngineFacts::Kind::podman) {
    for (const char* variable : {"CONTAINERS_CONF", "CONTAINERS_CONF_OVERRIDE"})
      files.emplace_back(host::variable(variable).value_or(""));
    for (const auto& folder : {std::filesystem::path("/etc"), std::filesystem::path("/usr/share"),
                               host::config_folder().value_or("/").parent_path()}) {
      for (const char* name : {"containers.conf", "seccomp.json"})
        files.push_back(folder / "containers" / name);
      std::error_code none;
      for (const char* name : {"containers.conf.d", "oci/hooks.d"}) {
        for (const auto& file :
             std::filesystem::directory_iterator(folder / "containers" / name, none))
          files.push_back(file);
      }
    }
  }
  std::string stamps = engine_key(engine.program);
  for (const auto& file : files) {
    if (const auto status = host::status_of(file))
      stamps += protocol::encode(protocol::file_id(*status));
  }
  return stamps;
}

}  // namespace

std::vector<std::string> container_shape(policy::Plan plan, const policy::HostFacts& host,
                                         const EngineFacts& engine) {
  plan.id = plan.labels["cordon.run"] = plan.labels["cordon.owner"] = "";
  for (const char* fifo : {policy::inside::fifo, policy::inside::input_fifo}) {
    if (plan.binds.contains(fifo)) plan.binds[fifo].source = "fifo";
  }
  plan.setup.home_files.clear();
  std::vector<std::string> shape{
      digest("Cordon " CORDON_VERSION, host::own_supervisor().hash),
      cat("the mode ", to_string(plan.mode())),
      cat("the image ", plan.policy.image.value_or(""), " (", plan.image.id, ")")};
  append(shape, run_argv(plan, engine));
  shape.push_back(cat("the umask ", plan.setup.umask >> 6U, plan.setup.umask >> 3U & 7U,
                      plan.setup.umask & 7U));
  if (plan.has_gateway()) shape.emplace_back("a gateway to hosts or ports");
  // Its container descends from the caller, and not from a daemon.
  if (engine.kind == EngineFacts::Kind::podman) append(shape, os::inherited_limits());
  for (const auto& [target, bind] : plan.binds) {
    if (bind.id) shape.push_back(cat(bind.source, " (", bind.id->device, ":", bind.id->inode, ")"));
  }
  if (plan.mode() != Mode::scratch) add_source(shape, host.workspace);
  for (const policy::Placed& mount : host.mounts) add_source(shape, mount.source);
  append(shape, {digest("the engine's settings", engines_files(plan, engine)),
                 digest("the supervisor's settings", protocol::encode(plan.setup)),
                 counted(os::usable_cores(), "usable core")});
  return shape;
}

}  // namespace cordon::backend
