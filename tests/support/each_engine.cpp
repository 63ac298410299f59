#include "support/each_engine.hpp"

#include <unistd.h>

#include "backend/engine/argv.hpp"
#include "backend/engine/replies.hpp"
#include "base/host/environment.hpp"
#include "support/pools.hpp"

namespace cordon::test {
namespace {

struct Declaration {
  std::string_view engine;
  Ability ability;
  std::string_view reason;
  bool applies_here = true;
};

const Declaration declarations[] = {
    {"podman-rootless", Ability::limit_memory,
     "rootless Podman has no cgroup here: that needs cgroup v2 and a systemd login"},
    {"podman-rootless", Ability::act_as_root, "its caller is not root"},
    {"podman-rootless", Ability::run_own_daemon, "Podman has no daemon"},
    {"podman-rootless", Ability::make_network, "its user may not open /dev/net/tun on this machine",
     ::access("/dev/net/tun", R_OK | W_OK) != 0},
    {"podman", Ability::run_own_daemon, "Podman has no daemon"},
    {"kubernetes", Ability::see_host_files, "a pod has no bind, host image or toolchain"},
    {"kubernetes", Ability::use_engine_client, "its client is neither podman nor docker"},
    {"kubernetes", Ability::limit_pids, "a pod's spec has no such limit"},
    {"kubernetes", Ability::have_empty_network,
     "a pod has an interface, and so gets only TCP over IPv4"},
    {"kubernetes", Ability::run_own_daemon, "it has no dockerd"},
    {"podman5", Ability::run_own_daemon, "Podman has no daemon"},
    {"docker", Ability::start_in_client, "its daemon calls the runtime"},
    {"docker29", Ability::start_in_client, "its daemon calls the runtime"},
    {"kubernetes", Ability::start_in_client, "its node calls the runtime"},
    {"vm-podman", Ability::run_own_daemon, "Podman has no daemon"},
    {"vm-podman-rootless", Ability::run_own_daemon, "Podman has no daemon"},
    {"vm-podman-rootless", Ability::act_as_root, "its caller is not root"},
    {"vm-docker", Ability::act_as_root, "its caller is not root"},
    {"vm-docker", Ability::start_in_client, "its daemon calls the runtime"},
    {"vm-docker", Ability::see_own_mounts, "its caller may not mount"},
    {"vm-docker-rootless", Ability::see_own_mounts, "its caller may not mount"},
    {"vm-docker-rootless", Ability::act_as_root, "its caller is not root"},
    {"vm-docker-rootless", Ability::start_in_client, "its daemon calls the runtime"},
};

policy::EngineFacts facts_of(bool is_podman) {
  using Kind = policy::EngineFacts::Kind;
  return {.kind = is_podman ? Kind::podman : Kind::docker};
}

std::string labelled(const std::string& listing) {
  Argv names;
  for (const backend::Marked& found : backend::parse_list(listing)) {
    if (contains(found.owner, host::variable("CORDON_TEST_LABEL").value()))
      names.push_back(found.name);
  }
  return join(names, "\n");
}

}  // namespace

std::string engine_under_test() {
  return host::variable("CORDON_TEST_ENGINE").value_or("no engine");
}

std::string name_of_engine(const testing::TestParamInfo<std::string>& named) {
  return replace_all(replace_all(named.param, "-", "_"), " ", "_");
}

// Programs without such cases link this file too.
#define ON_THE_ENGINE(suite)                                                                 \
  INSTANTIATE_TEST_SUITE_P(On, suite, testing::Values(engine_under_test()), name_of_engine); \
  GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(suite)
ON_THE_ENGINE(EachEngine);
ON_THE_ENGINE(Core);
ON_THE_ENGINE(AnyEngine);
ON_THE_ENGINE(Alone);
ON_THE_ENGINE(Load);
ON_THE_ENGINE(Gvisor);

std::string EachEngine::engine_name() {
  const auto name = host::variable("CORDON_ENGINE");
  if (!name) throw std::runtime_error("no engine: run this suite through scripts/test.sh");
  return *name;
}

std::string EachEngine::engine(const Argv& arguments) {
  const Argv argv = Argv{is_cluster() ? "kubectl-admin" : engine_name()} + arguments;
  Ran ran = run_program(argv);
  // Podman's list fails if a volume goes while it is made.
  while (ran.status != 0 && has_item(arguments, "ls") && backend::says_no_such_volume(ran.err))
    ran = run_program(argv);
  if (ran.status != 0) throw std::runtime_error(cat(join(arguments, " "), ": ", ran.err));
  return std::string(trim(ran.out));
}

EachEngine::EachEngine() {
  ::setenv("CORDON_TEST_LABEL", host::new_id().c_str(), 1);
  if (!is_cluster()) return;
  usual_config = cat("image: ", tools_image, '\n');
  write_operator_config("");
}

std::string EachEngine::containers() {
  if (is_cluster()) {
    const std::string format = R"(--output=jsonpath={range .items[*]}{.metadata.name} {.kind} )"
                               R"({.metadata.annotations.cordon\.owner}{"\n"}{end})";
    return labelled(
        engine({"get", "jobs,pods", "--all-namespaces", "--selector=cordon.run", format}));
  }
  return labelled(
      engine(backend::list_arguments(facts_of(is_podman()), backend::ListOf::containers)));
}

std::string EachEngine::volumes() {
  if (is_cluster()) return "";  // They are parts of the pod.
  return labelled(engine(backend::list_arguments(facts_of(is_podman()), backend::ListOf::volumes)));
}

std::string EachEngine::open_warm_with(const Argv& options) {
  return opened_.emplace_back(detach(Argv{"open"} + options));
}

void EachEngine::TearDown() {
  for (const std::string& id : opened_) cordon({"close", "--discard", id});
  EXPECT_TRUE(stop_pools());
  const std::string left = containers();
  EXPECT_EQ(left, "") << "containers were left";
  if (is_cluster()) return;
  for (const auto id : split(left, '\n'))
    run_program({engine_name(), "rm", "-f", "-v", std::string(id)});
  const std::string stored = volumes();
  EXPECT_EQ(stored, "") << "volumes were left";
  for (const auto id : split(stored, '\n'))
    run_program({engine_name(), "volume", "rm", std::string(id)});
}

Policy EachEngine::policy(Mode mode) const {
  Policy made{.engine = engine_name(), .workspace = workspace, .mode = mode};
  if (is_cluster()) made.default_image = tools_image;
  if (is_cluster() && mode == Mode::read_only) made.mode = Mode::scratch;
  return made;
}

void EachEngine::start_pool_of_one(const Argv& options, const Setting& setting) const {
  const Ran ran = cordon(Argv{"pool", "start", "--size", "1"} + options, setting);
  if (ran.status != 0) throw std::runtime_error(ran.err);
}

std::string EachEngine::wrapper(const std::string& edit) const {
  return script("engine-" + host::new_id(),
                cat("[[ $1 == run ]] || exec ", engine_name(), " \"$@\"\nargs=()\nfor a; do\n",
                    edit, "\nargs+=(\"$a\")\ndone\nexec ", engine_name(), " \"${args[@]}\""));
}

std::string EachEngine::load_image(const document::Value& config, const std::string& architecture,
                                   const std::string& more) const {
  const fs::path folder = root / host::new_id();
  std::string name = "localhost/cordon-test:" + folder.filename().native();
  fs::create_directories(folder / "files/bin");
  const std::string layer = sh(
      "cp /bin/busybox files/bin; for a in sh cat ls id touch env; do ln -s busybox files/bin/$a; "
      "done\n"
      "mkdir files/tmp; mkdir -m 777 files/data; (cd files; :; " +
          more +
          ")\n"
          "tar --xattrs --xattrs-include=security.capability -C files --owner=0 --group=0 -cf "
          "layer.tar .\n"
          "sha256sum layer.tar | cut -c1-64",
      folder);
  const std::string own(base_name(backend::own_platform()));
  write_file(
      folder / "config.json",
      document::serialize(document::object(
          {{"architecture", architecture.empty() ? own : architecture},
           {"os", "linux"},
           {"config", config},
           {"history", document::array({document::object({{"created_by", name}})})},
           {"rootfs", document::object({{"type", "layers"},
                                        {"diff_ids", document::array({"sha256:" + layer})}})}})));
  write_file(folder / "manifest.json",
             cat(R"([{"Config": "config.json", "Layers": ["layer.tar"], "RepoTags": [")", name,
                 R"("]}])"));
  sh("tar -cf image.tar manifest.json config.json layer.tar", folder);
  engine({"load", "--input", folder / "image.tar"});
  return name;
}

std::optional<std::string> EachEngine::declared_inability(Ability ability) const {
  for (const Declaration& declared : declarations) {
    if (declared.engine != GetParam() || declared.ability != ability || !declared.applies_here)
      continue;
    bool is_able = ability == Ability::act_as_root ? ::geteuid() == 0 : engine_name() == "docker";
    if (ability == Ability::see_own_mounts) is_able = ::geteuid() == 0 || is_podman();
    if (ability == Ability::see_host_files) {
      is_able =
          brief(result_of("true", {"--mode", "read-only"})) != "not_started workspace-invisible" ||
          brief(result_of("true", {"--mount", root})) != "not_started invalid-request" ||
          brief(result_of("true", {"--image", "host"})) != "not_started image-refused";
    }
    if (ability == Ability::start_in_client) {
      const fs::path mark = root / "called";
      result_of("true", {"--oci-runtime", script("runc", cat("touch ", mark, "; exit 1"))});
      is_able = fs::exists(mark);
    }
    if (ability == Ability::limit_pids)
      is_able = output_of("cat /sys/fs/cgroup/pids/pids.max", {"--pids", "32"}) == "32";
    if (ability == Ability::have_empty_network) is_able = output_of("ls /sys/class/net") == "lo";
    if (ability == Ability::use_engine_client) {
      const auto argv = cordon({"plan", "--json", "--", "true"}).json()["argv"].items();
      is_able = base_name(argv.at(0).text()) != "kubectl";
    }
    if (ability == Ability::limit_memory) {
      is_able = brief(result_of("python3 -c 'b = b\"x\" * (256 << 20)'", {"--memory", "64M"})) !=
                "exited 0";
    }
    if (ability == Ability::make_network)
      is_able = brief(result_of("true", {"--network", "bridge"})) == "exited 0";
    EXPECT_FALSE(is_able) << "the declaration is wrong: " << declared.reason;
    return std::string(declared.reason);
  }
  return std::nullopt;
}

}  // namespace cordon::test
