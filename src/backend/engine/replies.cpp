#include "backend/engine/replies.hpp"

#include "backend/engine/argv.hpp"
#include "base/document/value.hpp"
#include "base/host/supervisor_file.hpp"
#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"

namespace cordon::backend {
namespace {

using policy::EngineFacts;

document::Value parse_or_null(std::string_view reply) {
  try {
    return document::parse(reply, document::Comments::refuse, document::Duplicates::keep);
  } catch (const document::Invalid&) {
    return {};
  }
}

std::vector<std::string> texts(const document::Value& array) {
  return mapped(array.items(), &document::Value::text);
}

/// What is absent or zero has the engines' default.
std::optional<policy::HealthCheck> parse_health_check(const document::Value& check,
                                                      const document::Value& own_shell) {
  const auto test = texts(check["Test"]);
  if (test.size() < 2 || !is_one_of(test[0], {"CMD", "CMD-SHELL"})) return std::nullopt;
  const auto number = [&](const char* key, std::int64_t usual) {
    const auto given = to_number<std::int64_t>(check[key].text()).value_or(0);
    return given > 0 ? given : usual;
  };
  const auto time = [&](const char* key, std::chrono::nanoseconds usual) {
    return std::chrono::ceil<std::chrono::milliseconds>(
        std::chrono::nanoseconds(number(key, usual.count())));
  };
  const std::int64_t retries = std::min<std::int64_t>(number("Retries", 3), 100'000);
  policy::HealthCheck found{
      .timeout = time("Timeout", std::chrono::seconds(30)),
      .patience = time("StartPeriod", {}) + retries * time("Interval", std::chrono::seconds(30))};
  if (test[0] == "CMD-SHELL")
    found.argv = own_shell.items().empty() ? Argv{"/bin/sh", "-c"} : texts(own_shell);
  found.argv.insert(found.argv.end(), test.begin() + 1, test.end());
  return found;
}

/// Docker names a CPU as uname does, and Podman as images do.
std::string platform_named(const std::string& cpu) {
  return cpu.empty() ? ""
                     : cat("linux/", cpu == "x86_64"    ? "amd64"
                                     : cpu == "aarch64" ? "arm64"
                                                        : cpu);
}

}  // namespace

std::optional<EngineFacts> parse_info(std::string_view reply) {
  const document::Value info = parse_or_null(reply);
  if (const document::Value* host = info.find("host")) {
    const document::Value& store = info["store"];
    const bool through_service = (*host)["serviceIsRemote"].is_true();
    return EngineFacts{.kind = EngineFacts::Kind::podman,
                       .version = info["version"]["Version"].text(),
                       .cgroups = (*host)["cgroupVersion"].text(),
                       .runtime = (*host)["ociRuntime"]["name"].text(),
                       .rootless = (*host)["security"]["rootless"].is_true(),
                       .selinux = (*host)["security"]["selinuxEnabled"].is_true(),
                       .through_service = through_service,
                       .images_folder = through_service
                                            ? ""
                                            : cat(store["graphRoot"].text(), "/",
                                                  store["graphDriverName"].text(), "-images"),
                       .platform = platform_named((*host)["arch"].text())};
  }
  if (info["ServerVersion"].text().empty()) return std::nullopt;
  const std::string security = join(texts(info["SecurityOptions"]), " ");
  return EngineFacts{.kind = EngineFacts::Kind::docker,
                     .version = info["ServerVersion"].text(),
                     .cgroups = info["CgroupVersion"].text() == "2" ? "v2" : "v1",
                     .runtime = info["DefaultRuntime"].text(),
                     .rootless = contains(security, "name=rootless"),
                     .selinux = contains(security, "name=selinux"),
                     .remaps_users = contains(security, "name=userns"),
                     .is_snap = contains(info["DockerRootDir"].text(), "/snap/"),
                     .volumes_folder = info["DockerRootDir"].text() + "/volumes",
                     .platform = platform_named(info["Architecture"].text())};
}

std::string server_errors(std::string_view reply) {
  return join(texts(parse_or_null(reply)["ServerErrors"]), "\n");
}

std::optional<policy::ImageFacts> parse_image(std::string_view reply) {
  const document::Value list = parse_or_null(reply);
  if (list.items().empty()) return std::nullopt;
  const document::Value& image = list.items().front();
  policy::ImageFacts facts{.id = image["Id"].text(),
                           .platform = cat(image["Os"].text(), "/", image["Architecture"].text()),
                           .env = texts(image["Config"]["Env"]),
                           .entrypoint = texts(image["Config"]["Entrypoint"]),
                           .command = texts(image["Config"]["Cmd"]),
                           .workdir = image["Config"]["WorkingDir"].text()};
  const std::string digits = replace_all(facts.id, "sha256:", "");
  if (digits.empty() || digits.find_first_not_of("0123456789abcdef") != std::string::npos) {
    return std::nullopt;
  }
  for (const auto& volume : image["Config"]["Volumes"].members())
    facts.volumes.push_back(volume.key);
  for (const auto& exposed : image["Config"]["ExposedPorts"].members()) {
    if (const auto port = to_number<std::uint16_t>(replace_all(exposed.key, "/tcp", "")))
      facts.ports.push_back(*port);
  }
  std::sort(facts.ports.begin(), facts.ports.end());
  // Podman has it beside the config.
  const document::Value& holder = image["Healthcheck"].is_null() ? image["Config"] : image;
  facts.health_check = parse_health_check(holder["Healthcheck"], image["Config"]["Shell"]);
  for (const auto& annotation : image["Annotations"].members()) {
    if (contains(annotation.key, "annotations.checkpoint")) facts.is_checkpoint = true;
  }
  return facts;
}

std::string parse_volume_at(std::string_view reply, const std::string& target) {
  const document::Value mounts = parse_or_null(reply);
  for (const document::Value& mount : mounts.items()) {
    if (mount["Destination"].text() == target) return mount["Name"].text();
  }
  return "";
}

std::vector<Marked> parse_list(std::string_view reply) {
  std::vector<Marked> all;
  for (const auto line : split(reply, '\n')) {
    auto words = split(line, ' ');
    if (words.size() == 2 && words[1].starts_with(podman_volume_mark)) {
      const auto mark = split(words[1].substr(podman_volume_mark.size()), '/');
      words.pop_back();
      words.insert(words.end(), mark.begin(), mark.end());
    }
    if (words.size() == 3)
      all.push_back({std::string(words[0]), std::string(words[1]), std::string(words[2])});
  }
  return all;
}

std::string_view own_platform() {
  return host::own_supervisor().platform;
}

void check_image(const std::string& name, const policy::ImageFacts& image,
                 const EngineFacts& engine) {
  const auto refuse = [&](std::string_view problem, std::string remedy) {
    throw Refusal(Code::image_refused, cat("image ", quote(name), " ", problem), std::move(remedy));
  };
  // An emulator loads no seccomp filter.
  const std::string_view native = engine.platform.empty() ? own_platform() : engine.platform;
  if (image.platform != native) {
    refuse(cat("is for ", image.platform, ", and the engine's machine is ", native),
           cat("use an image for ", native));
  }
  if (host::find_supervisor(native) == nullptr) {
    refuse(cat("is for ", native, ", and this build of Cordon has no supervisor for that"),
           "use a release's program, which has those for amd64 and arm64");
  }
  if (image.is_checkpoint) {
    refuse("is a checkpoint, which Podman would restore without the hardening",
           "use another image");
  }
  for (const std::string& entry : image.env) {
    if (!contains(entry, "=") || entry.starts_with('=')) {
      refuse(cat("has the Env entry ", quote(entry), ", which Podman would fill from the host"),
             "give that entry a name and a value, or use another image");
    }
  }
}

std::string gist(std::string_view err) {
  std::vector<std::string_view> lines;
  for (const auto line : split(err, '\n')) {
    const bool noise = line.starts_with("WARNING") ||
                       contains_any(line, {"level=warning", "--help'", "Emulate Docker CLI",
                                           "Resource limits are not supported"});
    if (!noise && !trim(line).empty()) lines.push_back(trim(line));
  }
  return last_characters(join(lines, " "), 1000);
}

bool says_access_denied(std::string_view err) {
  return contains_any(lowercase(err), {"permission denied", "access denied", "access is denied",
                                       "operation not permitted", "authorization denied"});
}

bool says_no_such_image(std::string_view err) {
  return contains_any(lowercase(err), {"no such image", "image not known", "no such object"});
}

bool says_no_such_volume(std::string_view err) {
  return contains(err, "no such volume");
}

const policy::Bind* missing_source(const policy::Plan& plan, std::string_view err) {
  const std::string text(trim(err));
  const policy::Bind* found = nullptr;
  for (const auto& [target, bind] : plan.binds) {
    const bool named =
        contains(text, "bind source path does not exist: " + bind.source) ||
        contains(text, cat("statfs ", bind.source, ": no such file")) ||
        contains(text, cat(bind.source, " is not shared from")) ||
        // As from a network home folder that is closed to root, or one that is mounted noexec.
        (says_access_denied(text) &&
         (contains(text, bind.source + ": ") ||
          (target == policy::inside::supervisor && contains(text, target))));
    if (named && (found == nullptr || bind.source.size() > found->source.size())) found = &bind;
  }
  return found;
}

std::optional<Refusal> known_obstacle(const policy::Plan& plan, const EngineFacts& engine,
                                      std::string_view err) {
  if (contains(err, "network enabled in root network namespace")) {
    return Refusal(Code::start_failed, "this gVisor cannot set up a network on this Linux",
                   engine.kind == EngineFacts::Kind::docker
                       ? R"(give runsc "runtimeArgs": ["--network=none"] in Docker's daemon.json)"
                       : "use --network none, or a newer gVisor");
  }
  if (engine.kind != EngineFacts::Kind::docker) return std::nullopt;
  if (contains(err, "mount option") && contains(err, "uid=")) {
    return Refusal(
        Code::start_failed,
        "the Docker client is connected to Podman, which takes other options than Docker",
        "use Podman's own client with --engine podman, and CONTAINER_HOST for a service");
  }
  // From a bound file, the same words may only mean a cache from which nothing may run.
  if (contains(lowercase(err), "operation not permitted") && contains(err, "exec ") &&
      (engine.is_snap ||
       (plan.needs_prepared_image && contains(err, policy::inside::supervisor)))) {
    return Refusal(
        Code::start_failed,
        cat("docker starts no program under no-new-privileges, as happens with its Snap "
            "package and AppArmor: ",
            err),
        "install Docker from docker.com or your distribution in place of the Snap, or use Podman");
  }
  const policy::Bind* bind = missing_source(plan, err);
  if (contains(lowercase(err), "mounts denied") &&
      (bind == nullptr || bind->role != policy::Bind::Role::own)) {
    const Reason usual = policy::invisible(bind != nullptr ? *bind : policy::Bind()).reason();
    return Refusal(
        usual.code,
        cat("Docker Desktop does not share ",
            bind != nullptr ? quote(bind->source) : "a mounted path", " with its virtual machine"),
        bind != nullptr && bind->role == policy::Bind::Role::system
            ? usual.remedy
            : "add it under Settings, Resources, File sharing; or " + usual.remedy);
  }
  return std::nullopt;
}

}  // namespace cordon::backend
