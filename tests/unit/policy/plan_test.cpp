// Planning, and the judgement of what came back.
#include "policy/denial.hpp"
#include "policy/enforcement.hpp"
#include "policy/exec.hpp"
#include "policy/user.hpp"
#include "support/fixture.hpp"
#include "unit/planning.hpp"

namespace cordon::test {
namespace {

TEST_F(Planning, TheUserFollowsTheCallerThenTheTree) {
  const auto user = [&](Mode mode) {
    return wanted.mode = mode, policy::choose_user(wanted, host, engine).uid;
  };
  EXPECT_EQ(user(Mode::workspace_write), 501U);
  host.caller = {0, 0};
  EXPECT_EQ(user(Mode::read_only), 501U);
  host.workspace.owner = {0, 0};
  EXPECT_EQ(user(Mode::read_only), 1000U);
  EXPECT_EQ(user(Mode::workspace_write), 0U);
  host.workspace.mode = S_IFDIR | 0700;
  EXPECT_EQ(user(Mode::read_only), 0U);
  EXPECT_EQ(user(Mode::scratch), 1000U);
  host.caller = {501, 20};
  engine = {.kind = policy::EngineFacts::Kind::docker, .rootless = true};
  EXPECT_EQ(user(Mode::scratch), 0U);
}

TEST_F(Planning, TheOperatorsVariablesWinOverARequests) {
  wanted.env = {{"A", "operator"}};
  const protocol::Exec exec = policy::make_exec(
      plan(),
      {.argv = {"x"}, .workdir = "/workspace/a/../b/", .env = {{"A", "request"}, {"B", "b"}}});
  EXPECT_EQ(exec.env.at("A") + exec.env.at("B"), "operatorb");
  EXPECT_EQ(exec.workdir, "b");
}

TEST_F(Planning, AnAliasNeedsAPreparedImageOnlyWhereATmpfsCouldCoverSomething) {
  const auto way = [&](const char* path, const char* image_name) {
    host.additions.host_path = path;
    wanted.image = image_name;
    const policy::Plan made = plan();
    if (made.setup.aliases.empty()) return cat("none");
    if (made.needs_prepared_image) return cat("image");
    return cat("in ", made.setup.alias_folders.empty() ? "place" : made.setup.alias_folders[0]);
  };
  EXPECT_EQ(way("/tmp/a/project", "named"), "in place");
  EXPECT_EQ(way("/var/tmp/project", "host"), "in place");
  EXPECT_EQ(way("/home/ann/project", "host"), "in /home/ann");
  EXPECT_EQ(way("/home/ann/src/project", "named"), "in /home/ann/src");
  for (const char* path : {"/project", "/var/project", "/etc/x/project"})
    EXPECT_EQ(way(path, "host"), "image") << path;
  for (const char* path : {"/home/ann/project", "/srv/project", "/opt/x/project"})
    EXPECT_EQ(way(path, "named"), "image") << path;
  for (const char* path : {"/usr/src/project", "/workspace", "/workspace/project", "/home",
                           "/dev/shm/project", "/srv/a\tb", "/srv/caf\351"})
    EXPECT_EQ(way(path, "host"), "none") << path;
  host.mounts = {{{"/data"}, "/tmp/a/data"}};
  EXPECT_EQ(way("/tmp/a/b/project", "host"), "in /tmp/a/b");
  EXPECT_EQ(way("/tmp/a/data/project", "host"), "none");
  EXPECT_EQ(way("/tmp/a", "host"), "none");
}

TEST_F(Planning, AttestationIsComparedWithThePlan) {
  const protocol::Attestation perfect{.pid = 1,
                                      .uid = 501,
                                      .gid = 20,
                                      .no_new_privileges = true,
                                      .engine_seccomp = true,
                                      .net_namespace = 1,
                                      .ipc_namespace = 1,
                                      .writable_mounts = {"/tmp", "/dev/shm"},
                                      .identities = {{"/workspace", {1, 2, 9}}},
                                      .memory_limit = 1,
                                      .pids_limit = 4096};
  const auto judge = [&](const std::function<void(protocol::Attestation&)>& change) {
    protocol::Attestation found = perfect;
    change(found);
    std::string unenforced;
    const std::string refusal = refusal_of([&] {
      SandboxReport report;
      policy::assess(plan(), host, engine, found, report);
      unenforced = join(report.unenforced, ",");
    });
    return refusal == "accepted" ? unenforced : refusal.substr(0, refusal.find(':'));
  };
  EXPECT_EQ(judge([](auto&) {}), "");
  EXPECT_EQ(
      judge([](auto& a) { a.pids_limit = 4097, a.memory_limit.reset(), a.engine_seccomp = false; }),
      "memory,pids,seccomp");
  EXPECT_EQ(judge([](auto& a) { a.net_namespace = 0; }), "not-enforced");
  EXPECT_EQ(judge([](auto& a) { a.pid = 7; }), "not-enforced");
  EXPECT_EQ(judge([](auto& a) { a.filter_error = "x"; }), "not-enforced");
  EXPECT_EQ(judge([](auto& a) { a.writable_mounts = {"/workspace/late"}; }), "not-enforced");
  EXPECT_EQ(judge([](auto& a) { a.writable_mounts = {"/unplanned"}; }), "not-enforced");
  // Another folder can be changed in the same tick, so the time counts only in a virtual machine.
  const protocol::FileId same_time{9, 9, 3};
  EXPECT_EQ(judge([&](auto& a) { a.identities["/workspace"] = same_time; }), "workspace-invisible");
  EXPECT_EQ(judge([&](auto& a) { a.identities["/workspace"] = same_time, a.boot_id = "other"; }),
            "");
  engine.remote = true;
  EXPECT_EQ(judge([](auto& a) { a.boot_id = "other"; }), "workspace-invisible");
}

TEST(Denial, IsConservative) {
  const auto guess = [](const Ending& ending, const char* err,
                        policy::Restrictions in_force = {true, true, true}) {
    return policy::guess_denial(ending, {.head = err}, in_force);
  };
  EXPECT_EQ(guess(Exited{1}, "x: Read-only file system"), Denial::filesystem);
  EXPECT_EQ(guess(Exited{6}, "curl: Could not resolve host: x"), Denial::network);
  EXPECT_EQ(guess(Exited{1}, "Error: spawnSync ls EPERM"), Denial::spawn);
  EXPECT_FALSE(guess(Exited{1}, "Permission denied\nOperation not permitted\nConnection refused"));
  EXPECT_FALSE(guess(Exited{0}, "Read-only file system"));
  EXPECT_FALSE(guess(Signaled{9}, "Read-only file system"));
  EXPECT_FALSE(guess(NotStarted{}, "Read-only file system"));
  EXPECT_FALSE(guess(Exited{1}, "Network is unreachable; Cannot fork", {.filesystem = true}));
}

TEST_F(Planning, ACommandGetsThePackagesOfTheInnermostComponentAroundIt) {
  policy::Plan made = plan();
  made.env = {{"PATH", "/bin"}, {"V", "root"}};
  made.additions.activations = {{"a/b", "", {{"V", "inner"}}, {"/inner"}},
                                {"a", "", {{"V", "outer"}}, {"/outer"}}};
  const auto seen_in = [&](const char* folder) {
    const Environment env = policy::make_exec(made, {.argv = {"x"}, .workdir = folder}).env;
    return cat(env.at("V"), ' ', env.at("PATH"));
  };
  EXPECT_EQ(seen_in("a/b/c"), "inner /inner:/outer:/bin");
  EXPECT_EQ(seen_in("/workspace/a/bc"), "outer /outer:/bin");
  EXPECT_EQ(seen_in("ab"), "root /bin");
}

TEST(ClosedPolicy, HasNoneOfTheOperatorsOpeningsAndStillHides) {
  Policy open{.hide = {"private"}};
  open.network = Network::host;
  open.allow_host = {"a.test"};
  open.env = {{"A", "dummy"}};
  open.mounts = {{"/data"}};
  const Policy closed = policy::closed(open);
  EXPECT_FALSE(policy::has_network(closed));
  EXPECT_TRUE(closed.env.empty() && closed.mounts.empty() && closed.allow_host.empty());
  EXPECT_EQ(closed.hide, open.hide);
}

}  // namespace
}  // namespace cordon::test
