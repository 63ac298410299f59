#include "policy/operator_config.hpp"

#include "base/document/field.hpp"
#include "base/model/refusal.hpp"
#include "base/text/strings.hpp"
#include "policy/hosts.hpp"
#include "policy/validate.hpp"

namespace cordon::policy {
namespace {

using document::Field;

/// A relative path would mean another folder in each repository, which could then choose it.
std::filesystem::path absolute_path(const Field& field) {
  std::filesystem::path path = field.text();
  if (!path.is_absolute()) field.fail(cat(quote(path.native()), " is not an absolute path"));
  return path;
}

void read_engine(Policy& policy, const Field& field) {
  policy.engine =
      contains(field.text(), "/") ? absolute_path(field).native() : engine_named(field.text());
}

void read_base_image(Policy& policy, const Field& field) {
  policy.base_image = image_named(field.text());
  if (const auto problem = image_name_problem(policy.base_image)) field.fail(*problem);
}

void read_mode(Policy& policy, const Field& field) {
  policy.mode = field.choice<Mode>();
  if (policy.mode == Mode::danger_full_access) field.fail("this mode cannot be a default");
}

void read_user(Policy& policy, const Field& field) {
  policy.user = parse_user(field.text());
  if (!policy.user) field.fail("expected UID:GID, as numbers");
}

void read_mounts(Policy& policy, const Field& field) {
  for (const Field& item : field.items()) {
    item.allow_keys({"source", "target", "writable"});
    Mount mount{.source = absolute_path(item.require("source"))};
    if (const auto target = item.get("target")) mount.target = absolute_path(*target);
    if (const auto writable = item.get("writable")) mount.writable = writable->boolean();
    policy.mounts.push_back(std::move(mount));
  }
}

void read_toolchains(Policy& policy, const Field& field) {
  for (const Field& item : field.items()) {
    if (lowercase(item.text()) == "auto") {
      policy.auto_toolchains = true;
    } else {
      policy.toolchains.push_back(absolute_path(item));
    }
  }
}

void read_labels(Policy& policy, const Field& field) {
  for (const Field& member : field.members()) policy.labels[member.key()] = member.text();
}

void read_publish(Policy& policy, const Field& field) {
  for (const Field& item : field.items()) {
    const auto port = parse_published_port(item.text());
    if (!port) item.fail("expected PORT or HOSTPORT:PORT, each from 1 to 65535");
    policy.publish.push_back(*port);
  }
}

Toleration read_toleration(const Field& field) {
  field.allow_keys({"key", "operator", "value", "effect"});
  Toleration toleration;
  const auto kind = field.get("operator");
  const std::string how = kind ? lowercase(kind->text()) : "equal";
  if (kind && !is_one_of(how, {"equal", "exists"})) kind->fail("expected Equal or Exists");
  const auto value = field.get("value");
  if (value && how == "exists") value->fail("does not go with Exists");
  if (how == "equal") toleration.value = value ? value->text() : "";
  if (const auto key = field.get("key")) toleration.key = key->text();
  if (const auto effect = field.get("effect")) toleration.effect = effect->text();
  for (const char* known : {"NoSchedule", "PreferNoSchedule", "NoExecute"}) {
    if (lowercase(toleration.effect) == lowercase(known)) toleration.effect = known;
  }
  return toleration;
}

void read_kubernetes(Policy& policy, const Field& field) {
  field.allow_keys({"context", "namespace", "wait", "node_selector", "tolerations", "runtime_class",
                    "pull_secrets", "service_account"});
  Kubernetes& settings = policy.kubernetes;
  for (const Field& member : field.settings()) {
    const std::string& key = member.key();
    if (key == "context") settings.context = member.text();
    if (key == "namespace") settings.namespace_name = member.text();
    if (key == "wait") settings.wait = member.duration();
    if (key == "runtime_class") settings.runtime_class = member.text();
    if (key == "pull_secrets") settings.pull_secrets = member.texts();
    if (key == "service_account") settings.service_account = member.text();
    for (const Field& label : key == "node_selector" ? member.members() : std::vector<Field>())
      settings.node_selector[label.key()] = label.text();
    for (const Field& item : key == "tolerations" ? member.items() : std::vector<Field>())
      settings.tolerations.push_back(read_toleration(item));
  }
}

struct Key {
  std::string_view name;
  void (*read)(Policy&, const Field&);
};

const Key keys[] = {
    {"version", [](Policy&, const Field& f) { f.integer(1, 1); }},
    {"engine", read_engine},
    {"kubernetes", read_kubernetes},
    {"oci_runtime", [](Policy& p, const Field& f) { p.oci_runtime = f.text(); }},
    {"image", [](Policy& p, const Field& f) { p.default_image = image_named(f.text()); }},
    {"allowed_images", [](Policy& p, const Field& f) { p.allowed_images = f.texts(); }},
    {"pull", [](Policy& p, const Field& f) { p.pull = f.choice<Pull>(); }},
    {"mode", read_mode},
    {"max_mode", [](Policy& p, const Field& f) { p.max_mode = f.choice<Mode>(); }},
    {"network", [](Policy& p, const Field& f) { p.network = f.choice<Network>(); }},
    {"allow_host", [](Policy& p, const Field& f) { append(p.allow_host, f.texts()); }},
    {"allow_read", [](Policy& p, const Field& f) { append(p.allow_read, f.texts()); }},
    {"build", [](Policy& p, const Field& f) { p.build = f.boolean(); }},
    {"base_image", read_base_image},
    {"build_hosts", [](Policy& p, const Field& f) { append(p.build_hosts, f.texts()); }},
    {"publish", read_publish},
    {"secrets", [](Policy& p, const Field& f) { append(p.secrets, f.texts()); }},
    {"snapshot_limit", [](Policy& p, const Field& f) { p.snapshot_limit = f.size(); }},
    {"cache_limit", [](Policy& p, const Field& f) { p.cache_limit = f.size(); }},
    {"max_services", [](Policy& p, const Field& f) { p.max_services = f.integer(0, 100); }},
    {"user", read_user},
    {"env", [](Policy& p, const Field& f) { p.env = f.environment(); }},
    {"labels", read_labels},
    {"hide", [](Policy& p, const Field& f) { append(p.hide, f.texts()); }},
    {"show", [](Policy& p, const Field& f) { append(p.show, f.texts()); }},
    {"mounts", read_mounts},
    {"toolchains", read_toolchains},
    {"workspace_path",
     [](Policy& p, const Field& f) { p.workspace_path = f.choice<WorkspacePath>(); }},
    {"timeout", [](Policy& p, const Field& f) { p.limits.timeout = f.duration(); }},
    {"memory", [](Policy& p, const Field& f) { p.limits.memory = f.size(); }},
    {"pids", [](Policy& p, const Field& f) { p.limits.pids = f.integer(2, 4'194'304); }},
    {"cpus", [](Policy& p, const Field& f) { p.limits.cpus = f.decimal(); }},
    {"disk", [](Policy& p, const Field& f) { p.limits.disk = f.size(); }},
    {"max_output", [](Policy& p, const Field& f) { p.limits.max_output = f.size(); }},
    {"kill_after_output", [](Policy& p, const Field& f) { p.limits.kill_after_output = f.size(); }},
    {"no_spawn", [](Policy& p, const Field& f) { p.no_spawn = f.boolean(); }},
    {"require_full", [](Policy& p, const Field& f) { p.require_full = f.boolean(); }},
};

}  // namespace

Policy apply_operator_config(Policy policy, std::string_view file_content) {
  const document::Value document = document::parse_yaml(file_content);
  const Field root(document);
  root.allow_keys(mapped(keys, &Key::name));
  // A key without a value fails its reader: "max_mode:" must not mean "no ceiling".
  for (const Field& field : root.members()) {
    for (const Key& key : keys) {
      if (key.name == field.key()) key.read(policy, field);
    }
    try {
      validate(policy);
    } catch (const Refusal& refusal) {
      field.fail(problem_of(refusal));
    }
  }
  return policy;
}

}  // namespace cordon::policy
