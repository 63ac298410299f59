#include "backend/engine/engines.hpp"

#include <unistd.h>

#include <ctime>
#include <system_error>

#include "backend/engine/replies.hpp"
#include "backend/kubernetes/kubectl.hpp"
#include "base/host/environment.hpp"
#include "base/host/files.hpp"
#include "base/host/log.hpp"
#include "base/os/proc.hpp"
#include "base/text/hash.hpp"
#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"
#include "policy/cluster.hpp"

namespace cordon::backend {
namespace {

constexpr const char* install_remedy = "install Podman or Docker, or name one with --engine";

std::optional<fs::path> locate(const std::string& name) {
  if (!contains(name, "/")) return host::find_program(name);
  return host::status_of(name) ? std::optional(fs::absolute(name)) : std::nullopt;
}

std::string stamp(const fs::path& file) {
  const auto status = host::status_of(file);
  return status ? cat(status->st_ino, ":", protocol::file_id(*status).changed_ns) : "";
}

std::string choice_key(const std::string& choice) {
  std::string key = "engine";
  for (const std::string& name : engine_candidates(choice)) {
    key += cat('\n', engine_key(locate(name).value_or("")));
  }
  return key;
}

void add_local_facts(EngineFacts& engine) {
  const bool podman = engine.kind == EngineFacts::Kind::podman;
  const auto address = host::variable(podman ? "CONTAINER_HOST" : "DOCKER_HOST");
  engine.remote = address && !address->starts_with("unix://");
  engine.sees_cache = !engine.remote;
  engine.has_ipv6 = !engine.remote && os::has_ipv6();
  if (!podman || engine.through_service || engine.runtime != "crun") return;
  // crun refuses a host that mounts both versions of cgroups.
  const bool is_hybrid = engine.cgroups == "v1" && os::mounts_both_cgroup_versions();
  // It stacks its own AppArmor profile on the container's, and no process there can signal another.
  const bool stacks_profiles = !engine.rootless && host::status_of("/etc/apparmor.d/crun");
  if ((is_hybrid || stacks_profiles) && host::find_program("runc"))
    engine.preferred_runtime = "runc";
}

/// Under `auto`, an engine that is installed says more than one that is not.
Refusal combine(const std::vector<Reason>& failures) {
  std::vector<Reason> installed;
  std::copy_if(failures.begin(), failures.end(), std::back_inserter(installed),
               [](const Reason& reason) { return reason.code != Code::engine_missing; });
  if (failures.size() == 1) return Refusal(failures[0]);
  if (installed.empty())
    return {Code::engine_missing, "neither podman nor docker is on PATH", install_remedy};
  for (std::size_t i = 1; i < installed.size(); ++i)
    installed[0].message += "; " + installed[i].message;
  return Refusal(installed[0]);
}

constexpr std::time_t lifetime_s = std::time_t{24} * 60 * 60;

std::filesystem::path file_for(const std::string& key) {
  return host::cache_folder() / "facts" / content_hash(cat(CORDON_VERSION, '\n', key));
}

}  // namespace

std::vector<std::string> engine_candidates(const std::string& choice) {
  if (choice == "auto") return {"podman", "docker"};
  return {choice};
}

std::string engine_key(const std::string& program) {
  std::string key = cat(program, '\n', stamp(program), '\n', os::boot_id());
  for (const char* name :
       {"DOCKER_HOST", "DOCKER_CONTEXT", "DOCKER_CONFIG", "CONTAINER_HOST", "CONTAINER_CONNECTION",
        "CONTAINERS_CONF", "CONTAINERS_STORAGE_CONF", "XDG_DATA_HOME", "HOME"}) {
    key += cat('\n', host::variable(name).value_or(""));
  }
  // `docker context use` rewrites this file.
  const fs::path docker_config =
      host::variable("DOCKER_CONFIG").value_or(host::home_folder().value_or("/") / ".docker");
  return cat(key, '\n', stamp(docker_config / "config.json"));
}

std::string stamp_of_images(const EngineFacts& engine) {
  return engine.images_folder.empty() ? "" : stamp(engine.images_folder + "/images.json");
}

host::Command engine_command(const EngineFacts& engine, const host::Argv& arguments) {
  // Not in the workspace: an old conmon writes a file named "oom" into its current folder.
  host::Command command{.argv = {engine.program}, .cwd = host::cache_folder()};
  append(command.argv, arguments);
  return command;
}

host::Completed ask(const EngineFacts& engine, const host::Argv& arguments,
                    host::CaptureOptions options) {
  return host::capture(engine_command(engine, arguments), std::move(options));
}

Refusal engine_fault(const std::string& program, const host::Completed& answer) {
  const std::string name(base_name(program));
  const std::string said = gist(cat(answer.err, '\n', server_errors(answer.out)));
  if (answer.status && says_access_denied(said)) {
    return {Code::engine_denied, cat(name, " denies access: ", said),
            "give this user access to the engine, or use rootless Podman"};
  }
  const std::string problem = !answer.status ? "it did not answer in time"
                              : said.empty()
                                  ? cat("it exited with ", *answer.status, " and no usable answer")
                                  : said;
  return {Code::engine_unreachable, cat(name, " cannot be reached: ", problem),
          cat("start the engine, and check that '", name, " info' works")};
}

EngineFacts probe_engine(const std::string& name, const std::stop_token& stop) {
  const auto program = locate(name);
  if (!program) {
    throw Refusal(Code::engine_missing,
                  cat("the engine ", quote(name),
                      contains(name, "/") ? " does not exist" : " is not on PATH"),
                  install_remedy);
  }
  const host::Command info =
      engine_command({.program = *program}, {"info", "--format", "{{json .}}"});
  host::Completed answer;
  try {
    answer = host::capture(info, {.stop = stop});
  } catch (const std::system_error& error) {
    if (error.code() == std::errc::permission_denied) {
      throw Refusal(Code::engine_denied, error.what(), "make the engine executable for this user");
    }
    throw Refusal(Code::engine_missing, error.what(), install_remedy);
  }
  auto engine = answer.ok() ? parse_info(answer.out) : std::nullopt;
  if (!engine) throw engine_fault(*program, answer);
  engine->program = *program;
  add_local_facts(*engine);
  return *engine;
}

EngineFacts find_engine(const std::string& choice, Freshness freshness,
                        const std::stop_token& stop) {
  if (choice == policy::cluster_engine) return cluster_facts();
  if (freshness == Freshness::cached) {
    if (auto engine = recall<EngineFacts>(choice_key(choice))) return *std::move(engine);
  }
  forget_engine(choice);
  std::vector<Reason> failures;
  for (const std::string& name : engine_candidates(choice)) {
    try {
      EngineFacts engine = probe_engine(name, stop);
      remember_engine(choice, engine);
      return engine;
    } catch (const Refusal& refusal) {
      log::debug(refusal.what());
      failures.push_back(refusal.reason());
    }
  }
  throw combine(failures);
}

void remember_engine(const std::string& choice, const EngineFacts& engine) {
  remember(choice_key(choice), engine);
}

void forget_engine(const std::string& choice) {
  forget(choice_key(choice));
}

std::optional<std::string> recall_bytes(const std::string& key) {
  const auto file = file_for(key);
  const auto status = host::status_of(file);
  if (!status || std::time(nullptr) - status->st_mtime > lifetime_s) return std::nullopt;
  return host::read_file_if_readable(file, 1U << 20U);
}

void remember_bytes(const std::string& key, const std::string& bytes) {
  const auto file = file_for(key);
  std::filesystem::create_directories(file.parent_path());
  host::replace_file(file, bytes, 0600);
}

void forget(const std::string& key) {
  ::unlink(file_for(key).c_str());
}

}  // namespace cordon::backend
