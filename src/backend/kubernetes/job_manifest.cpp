#include "backend/kubernetes/job_manifest.hpp"

#include <cctype>
#include <cmath>
#include <set>

#include "backend/engine/argv.hpp"
#include "backend/engine/replies.hpp"
#include "base/text/hash.hpp"
#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"

namespace cordon::backend {
namespace {

using document::array;
using document::object;
using document::Value;
using policy::Plan;
using policy::ServiceShape;

constexpr const char* loader_path = "/.cordon/loader";

std::string service_container(std::size_t index) {
  return cat("service-", index + 1);
}

std::string size_text(std::uint64_t bytes) {
  return bytes % (1U << 20U) == 0 ? cat(bytes >> 20U, "Mi") : cat(bytes);
}

bool fits_a_label(std::string_view text, std::string_view inner_marks) {
  const auto is_plain = [](unsigned char c) { return c < 128 && std::isalnum(c) != 0; };
  return text.empty() || (text.size() <= 63 && is_plain(text.front()) && is_plain(text.back()) &&
                          all_of(text, [&](char c) {
                            return is_plain(c) || inner_marks.find(c) != std::string_view::npos;
                          }));
}

/// A label's name and value are limited. The others are kept together in one annotation.
Value metadata(const Plan& plan) {
  Value labels = object();
  Value others = object();
  for (const auto& [key, value] : plan.labels) {
    const auto slash = key.find('/');
    const std::string prefix = slash == std::string::npos ? "a" : key.substr(0, slash);
    const bool fits = fits_a_label(value, "-_.") && !key.ends_with('/') && !prefix.empty() &&
                      fits_a_label(key.substr(slash + 1), "-_.") && fits_a_label(prefix, "-.") &&
                      prefix == lowercase(prefix);
    if (key != "cordon.owner") (fits ? labels : others).add(key, value);
  }
  Value annotations = object({{"cordon.owner", plan.labels.at("cordon.owner")}});
  if (!others.members().empty()) annotations.add("cordon.labels", document::serialize(others));
  return object({{"labels", labels}, {"annotations", annotations}});
}

class PodSpec {
 public:
  explicit PodSpec(const Plan& plan) : plan_(plan), policy_(plan.policy) {}

  Value make() {
    Value files = object({{"name", container_name(plan_.id)}, {"defaultMode", 0555}});
    volumes_.push(object({{"name", "files"}, {"configMap", files}}));
    // The supervisor keeps the disk limit. This one evicts the pod, a minute late.
    const std::uint64_t room = std::min<std::uint64_t>(policy_.limits.disk.count, 1ULL << 60U) * 2 +
                               (plan_.additions.packages ? plan_.additions.packages->bytes() : 0) +
                               (8ULL << 30U);
    add_folder("workspace", room, false);
    if (plan_.additions.packages) add_folder("packages", room, false);
    Value containers = array({sandbox("sandbox", nullptr)});
    for (std::size_t i = 0; i < plan_.additions.services.size(); ++i)
      containers.push(sandbox(service_container(i), &plan_.additions.services[i]));

    Value security = object({{"runAsNonRoot", true},
                             {"runAsUser", plan_.user.uid},
                             {"runAsGroup", plan_.user.gid},
                             {"seccompProfile", object({{"type", "RuntimeDefault"}})}});
    // The restricted level allows this one.
    if (!plan_.additions.services.empty()) {
      security.add(
          "sysctls",
          array({object({{"name", "net.ipv4.ip_unprivileged_port_start"}, {"value", "0"}})}));
    }
    Value spec =
        object({{"restartPolicy", "Never"},
                {"automountServiceAccountToken", false},
                {"enableServiceLinks", false},
                {"hostname", "localhost"},
                // With 0, a deleted pod would leave the API before its processes were seen to end.
                {"terminationGracePeriodSeconds", 1},
                {"securityContext", security}});
    if (plan_.setup.confines_sockets)
      spec.add("dnsPolicy", "None")
          .add("dnsConfig", object({{"nameservers", array({"127.0.0.1"})}}));
    add_placement(spec);
    if (plan_.owns_folders()) spec.add("initContainers", array({maker_of_folders()}));
    spec.add("containers", containers).add("volumes", volumes_);
    return spec;
  }

 private:
  void add_folder(const std::string& name, std::uint64_t size, bool is_in_memory) {
    Value folder = object({{"sizeLimit", size_text(size)}});
    if (is_in_memory) folder.add("medium", "Memory");
    volumes_.push(object({{"name", name}, {"emptyDir", folder}}));
  }

  /// The top of a volume is root's. This makes a folder of the user's in each, to be mounted
  /// instead.
  Value maker_of_folders() const {
    Value command = array({loader_path, "mkdir"});
    Value mounts = array({object({{"name", "files"}, {"mountPath", policy::inside::own}})});
    for (const std::string& volume : owned_) {
      mounts.push(object({{"name", volume}, {"mountPath", "/.volumes/" + volume}}));
      command.push(cat("/.volumes/", volume, "/own"));
    }
    return container(folder_maker, policy_.image, command, mounts).add("workingDir", "/");
  }

  Value mounts_of(const std::string& container, const ServiceShape* service) {
    Value mounts = array();
    const auto mount = [&](const std::string& volume, const std::string& path, bool is_read_only) {
      Value made = object({{"name", volume}, {"mountPath", path}, {"readOnly", is_read_only}});
      if (plan_.owns_folders() && volume != "files" && !is_one_of(path, {"/tmp", "/dev/shm"})) {
        owned_.insert(volume);
        made.add("subPath", "own");
      }
      return made;
    };
    mounts.push(mount("files", policy::inside::own, true));
    for (const auto& file : plan_.etc_files)
      mounts.push(mount("files", file.first, true).add("subPath", base_name(file.first)));
    if (plan_.setup.confines_sockets)
      mounts.push(mount("files", "/etc/ld.so.preload", true).add("subPath", "ld.so.preload"));
    const std::uint64_t memory = policy_.limits.memory.count;
    std::map<std::string, std::uint64_t> in_memory{
        {"/tmp", memory / 2}, {"/dev/shm", memory / 2}, {policy::inside::home, memory / 4}};
    for (const std::string& folder :
         service != nullptr ? service->writable : plan_.setup.alias_folders)
      in_memory[folder] = service != nullptr ? memory / 2 : 65536;
    for (const auto& [path, size] : in_memory) {
      const std::string volume = cat(container, "-", mounts.items().size());
      add_folder(volume, size, true);
      mounts.push(mount(volume, path, false));
    }
    if (service != nullptr && !service->sees_workspace) return mounts;
    for (const std::string& path :
         std::set<std::string>{plan_.setup.workspace, policy::inside::workspace})
      mounts.push(mount("workspace", path, service != nullptr));
    if (plan_.additions.packages)
      mounts.push(mount("packages", policy::inside::packages, service != nullptr));
    return mounts;
  }

  /// Most commands use far less than their limit, so a quarter of it is reserved.
  Value resources() const {
    const Limits& limits = policy_.limits;
    const std::string cpu = cat(limits.cpus ? std::llround(*limits.cpus * 1000) : 100, "m");
    Value most = object({{"memory", size_text(limits.memory.count)}});
    if (limits.cpus) most.add("cpu", cpu);
    return object(
        {{"requests", object({{"memory", size_text(limits.memory.count / 4)}, {"cpu", cpu}})},
         {"limits", most}});
  }

  Value container(const std::string& name, const std::optional<std::string>& image,
                  const Value& command, const Value& mounts) const {
    return object(
        {{"name", name},
         {"image", image},
         {"imagePullPolicy", policy_.pull == Pull::never ? "Never" : "IfNotPresent"},
         {"command", command},
         {"securityContext", object({{"allowPrivilegeEscalation", false},
                                     {"readOnlyRootFilesystem", true},
                                     {"capabilities", object({{"drop", array({"ALL"})}})}})},
         {"resources", resources()},
         {"volumeMounts", mounts}});
  }

  Value sandbox(const std::string& name, const ServiceShape* service) {
    Value made =
        container(name, service != nullptr && service->image ? service->image : policy_.image,
                  array({loader_path, "container"}), mounts_of(name, service));
    made.add("stdin", true).add("stdinOnce", true);
    if (service == nullptr) made.add("workingDir", "/");
    return made;
  }

  void add_placement(Value& spec) const {
    const Kubernetes& settings = policy_.kubernetes;
    auto labels = settings.node_selector;
    labels["kubernetes.io/os"] = "linux";
    labels["kubernetes.io/arch"] = base_name(supervisor_of_pod(policy_).platform);
    Value selector = object();
    for (const auto& [key, value] : labels) selector.add(key, value);
    spec.add("nodeSelector", selector);
    Value tolerations = array();
    for (const Toleration& one : settings.tolerations) {
      tolerations.push(object({{"key", one.key},
                               {"operator", one.value ? "Equal" : "Exists"},
                               {"value", one.value.value_or("")},
                               {"effect", one.effect}}));
    }
    Value secrets = array();
    for (const std::string& name : settings.pull_secrets) secrets.push(object({{"name", name}}));
    if (!tolerations.items().empty()) spec.add("tolerations", tolerations);
    if (!secrets.items().empty()) spec.add("imagePullSecrets", secrets);
    if (!settings.runtime_class.empty()) spec.add("runtimeClassName", settings.runtime_class);
    if (!settings.service_account.empty()) spec.add("serviceAccountName", settings.service_account);
  }

  const Plan& plan_;
  const Policy& policy_;
  Value volumes_ = array();
  std::set<std::string> owned_;
};

}  // namespace

std::string container_of(const Plan& plan) {
  for (std::size_t i = 0; plan.additions.service_of && i < plan.additions.services.size(); ++i) {
    if (plan.additions.services[i].name == plan.additions.service_of->name)
      return service_container(i);
  }
  return "sandbox";
}

Value job_manifest(const Plan& plan, std::chrono::seconds lease) {
  // The few seconds after its end are for asking the pod what ended it.
  const Value spec = object(
      {{"backoffLimit", 0},
       {"activeDeadlineSeconds", lease.count()},
       {"ttlSecondsAfterFinished", 5},
       {"template", object({{"metadata", metadata(plan)}, {"spec", PodSpec(plan).make()}})}});
  return object({{"apiVersion", "batch/v1"},
                 {"kind", "Job"},
                 {"metadata", metadata(plan).add("name", container_name(plan.id))},
                 {"spec", spec}});
}

Value files_manifest(const Plan& plan, const std::string& job_uid, std::string_view loader,
                     std::string_view preload) {
  const std::string name = container_name(plan.id);
  const Value owner =
      object({{"apiVersion", "batch/v1"}, {"kind", "Job"}, {"name", name}, {"uid", job_uid}});
  Value texts = object();
  for (const auto& [path, content] : plan.etc_files)
    texts.add(std::string(base_name(path)), content);
  Value programs = object({{"loader", to_base64(loader)}});
  if (plan.setup.confines_sockets) {
    texts.add("ld.so.preload", cat(protocol::preload_path, '\n'));
    programs.add(std::string(base_name(protocol::preload_path)), to_base64(preload));
  }
  return object(
      {{"apiVersion", "v1"},
       {"kind", "ConfigMap"},
       {"metadata", metadata(plan).add("name", name).add("ownerReferences", array({owner}))},
       {"immutable", true},
       {"data", texts},
       {"binaryData", programs}});
}

const Value& item_with(const Value& list, const char* key, std::string_view value) {
  static const Value none;
  for (const Value& item : list.items()) {
    if (item[key].text() == value) return item;
  }
  return none;
}

std::optional<std::string> added_access(const Value& job, const Value& pod) {
  const Value& planned = job["spec"]["template"]["spec"];
  // Another container would share the loopback, and could pass connections on.
  const bool has_network = planned["dnsPolicy"].is_null();
  for (const char* kind : {"initContainers", "containers"}) {
    for (const Value& container : pod["spec"][kind].items()) {
      const Value& own = item_with(planned[kind], "name", container["name"].text());
      if (own.is_null() && !has_network) return "the container " + quote(container["name"].text());
      if (own.is_null()) continue;
      if (!container["envFrom"].items().empty()) return "variables from a Secret or a ConfigMap";
      for (const Value& mount : container["volumeMounts"].items()) {
        const Value& same = item_with(own["volumeMounts"], "mountPath", mount["mountPath"].text());
        if (same.is_null() || same["name"].text() != mount["name"].text())
          return "a mount at " + quote(mount["mountPath"].text());
      }
    }
  }
  return std::nullopt;
}

const host::Supervisor& supervisor_of_pod(const Policy& policy) {
  const auto asked = policy.kubernetes.node_selector.find("kubernetes.io/arch");
  if (asked == policy.kubernetes.node_selector.end()) return host::own_supervisor();
  if (const host::Supervisor* found = host::find_supervisor("linux/" + asked->second))
    return *found;
  throw Refusal(Code::policy_invalid,
                cat("the node selector asks for ", quote(asked->second),
                    ", and this build of Cordon has no supervisor for that"),
                "use a release's program, which has those for amd64 and arm64");
}

}  // namespace cordon::backend
