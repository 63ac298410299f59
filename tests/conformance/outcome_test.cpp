// Promises 2 and 3: no host fallback, and never started is not failed.
#include <csignal>
#include <list>

#include "backend/engine/replies.hpp"
#include "support/each_engine.hpp"

namespace cordon::test {
namespace {

TEST_P(EachEngine, ACommandsOwnCodesAreExited) {
  for (const int code : {0, 1, 124, 125, 126, 127, 137}) {
    const Ran ran = cordon({"run", "--json", "-c",
                            cat("echo 'docker: Error response from daemon: x' >&2; exit ", code)});
    EXPECT_EQ(brief(ran.json()), cat("exited ", code));
    EXPECT_EQ(ran.status, code);
    EXPECT_EQ(ran.json()["sandbox"]["cleanup"].text(), "confirmed");
  }
}

TEST_P(EachEngine, ASignalIsNamed) {
  const Ran ran = cordon({"run", "--json", "-c", "kill -SEGV $$"});
  EXPECT_EQ(brief(ran.json()), "signaled SIGSEGV");
  EXPECT_EQ(ran.status, 139);
  EXPECT_EQ(brief(result_of("kill -KILL $$")), "signaled SIGKILL");
}

TEST_P(Core, OnlyARealKillForMemoryIsOutOfMemory) {
  NEEDS(limit_memory);
  Policy small = policy();
  small.limits.memory = 64_MiB;
  Sandbox sandbox = value_or_throw(Sandbox::open(small));
  const Result killed = sandbox.run(shell("python3 -c 'b = b\"x\" * (256 << 20)'"));
  EXPECT_EQ(brief(killed), "out_of_memory");
  EXPECT_EQ(exit_status(killed.ending), 137);
  EXPECT_EQ(killed.sandbox.limit, Limit::memory);
  EXPECT_TRUE(has(join(killed.warnings, "\n"), "64M; --memory"));
  EXPECT_EQ(brief(sandbox.run(shell("exit 137"))), "exited 137");
  EXPECT_EQ(brief(sandbox.run(shell("python3 -c 'b = b\"x\" * (256 << 20)'; true"))), "exited 0");
}

TEST_P(EachEngine, UsageIsMeasured) {
  const document::Value usage = result_of(
      "python3 -c 'import time\nb = b\"x\" * (40 << 20)\nwhile time.process_time() < 0.1: pass'")
      ["usage"];
  EXPECT_GE(std::stoi(usage["cpu_ms"].text()), 90);
  EXPECT_GE(std::stoll(usage["peak_memory_bytes"].text()), 40 << 20);
}

TEST_P(EachEngine, AProgramThatCannotBeExecutedIsNotStarted) {
  write("plain", "echo ran\n");
  const Ran missing = cordon({"run", "--json", "--", "no-such-program"});
  EXPECT_EQ(brief(missing.json()), "not_started command-not-found");
  EXPECT_EQ(missing.status, 127);
  const Ran plain = cordon({"run", "--json", "--", "./plain"});
  EXPECT_EQ(brief(plain.json()), "not_started command-not-executable");
  EXPECT_EQ(plain.status, 126);
  EXPECT_EQ(brief(result_of("no-such-program")), "exited 127");
}

TEST_P(EachEngine, ArgumentsArriveExactly) {
  const Ran ran =
      cordon({"run", "--", "printf", "[%s]", "a,b", "", "--json", "$(id)", "x\ny", "\xff'\""});
  EXPECT_EQ(ran.out, "[a,b][][--json][$(id)][x\ny][\xff'\"]");
}

TEST_P(AnyEngine, ARequestDocumentRuns) {
  write("sub/file", "");
  const Ran ran = cordon({"run", "--request", "-"},
                         {.input = "\xEF\xBB\xBF{\"shell\": \"echo $PWD $A\",\r\n \"workdir\": "
                                   "\"sub\", \"env\": {\"A\": \"$HOME\"}}"});
  EXPECT_EQ(ran.out, "/workspace/sub $HOME\n") << ran;
}

TEST_P(Core, ADeadDaemonIsNotStartedEvenWithCachedFacts) {
  NEEDS(use_engine_client);
  const std::string flag = root / "dead";
  const std::string nowhere = cat("unix://", root / "nobody.sock");
  const std::string program =
      script("engine", cat("[[ -e ", flag, " ]] && export DOCKER_HOST=", nowhere,
                           " CONTAINER_HOST=", nowhere, "\nexec ", engine_name(), " \"$@\""));
  EXPECT_EQ(brief(result_of("true", {"--engine", program})), "exited 0");
  write_file(flag, "");
  const Ran ran = cordon({"run", "--json", "--engine", program, "--", "touch", root / "marker"});
  EXPECT_EQ(brief(ran.json()), "not_started engine-unreachable") << ran;
  EXPECT_EQ(ran.status, 125);
  EXPECT_FALSE(fs::exists(root / "marker"));
}

TEST_P(EachEngine, AutoMovesOnFromAnEngineThatIsUnusable) {
  NEEDS(use_engine_client);
  script("podman", "echo 'Error: broken' >&2; exit 125");
  script("docker", cat("exec ", host::find_program(engine_name())->native(), " \"$@\""));
  const Ran ran = cordon({"run", "--json", "--engine", "auto", "--", "true"},
                         {.env = {{"PATH", cat(root / "bin", ":", std::getenv("PATH"))}}});
  EXPECT_EQ(brief(ran.json()), "exited 0") << ran;
  // Behind the name "docker" may be Podman's shim.
  EXPECT_EQ(ran.json()["sandbox"]["engine"].text(), engine_name());
}

TEST_P(Core, AMissingImageIsNotStarted) {
  const document::Value result = result_of("true", {"--image", "localhost/no-such-image"});
  EXPECT_EQ(brief(result), "not_started image-missing");
  EXPECT_TRUE(has(result["reason"]["remedy"].text(), "--pull missing"));
}

TEST_P(Alone, AnImageIsPulledOnlyWhenAllowed) {
  NEEDS(use_engine_client);
  const std::string name = "localhost/pulled:" + root.filename().native();
  const std::string program =
      script("engine", cat("[[ $1 == pull ]] && exec ", engine_name(), " tag ", busybox, " ", name,
                           "\nexec ", engine_name(), " \"$@\""));
  EXPECT_EQ(brief(result_of("true", {"--engine", program, "--image", name})),
            "not_started image-missing");
  EXPECT_EQ(brief(result_of("true", {"--engine", program, "--image", name, "--pull", "missing"})),
            "exited 0");
}

TEST_P(Alone, ANameThatMovedRunsItsNewImage) {
  NEEDS(use_engine_client);
  const std::string name = "localhost/moving:" + root.filename().native();
  for (const std::string version : {"1", "2"}) {
    engine({"tag", load_image(document::object({{"Env", document::array({"VERSION=" + version})}})),
            name});
    EXPECT_EQ(output_of("echo $VERSION", {"--image", name}), version);
  }
  engine({"rmi", name});
  EXPECT_EQ(brief(result_of("true", {"--image", name})), "not_started image-missing");
}

TEST_P(Load, SixteenFirstRunsAtOnceAllSucceed) {
  NEEDS(see_host_files);
  for (const char* mode : {"read-only", "scratch"}) {
    const std::string own =
        engine({"images", "--quiet", "--filter=reference=localhost/cordon-host*",
                "--filter=reference=localhost/cordon-prepared*"});
    for (const auto image : split(own, '\n'))
      run_program({engine_name(), "rmi", "--force", std::string(image)});
    ASSERT_TRUE(lacks(engine({"images"}), "cordon-host"));
    std::list<Running> runs;
    for (int i = 0; i < 16; ++i)
      runs.emplace_back(Argv{cordon_path(), "run", "--mode", mode, "--", "true"},
                        in_workspace({.env = {{"XDG_CACHE_HOME", root / mode}}}));
    for (Running& running : runs) {
      const Ran ran = running.finish();
      EXPECT_EQ(ran.status, 0) << ran;
    }
  }
}

TEST_P(Alone, TheHostImageIsMadeAgainAfterItWasRemoved) {
  NEEDS(use_engine_client);
  const std::string id = result_of("true")["sandbox"]["image_id"].text();
  for (const char* repository : {"localhost/cordon-prepared", "localhost/cordon-host"}) {
    const std::string ids = engine({"images", "--quiet", repository});
    for (const auto image : split(ids, '\n')) engine({"rmi", "--force", std::string(image)});
  }
  ASSERT_NE(run_program({engine_name(), "image", "inspect", id}).status, 0);
  // Under a new uid, so that the first use of the cached image is to prepare another from it.
  EXPECT_EQ(output_of("true", {"--mode", "scratch", "--user", "77:77"}), "");
  EXPECT_EQ(brief(result_of("true", {"--mode", "scratch"})), "exited 0");
  EXPECT_EQ(brief(result_of("true")), "exited 0");
}

TEST_P(EachEngine, UnsafeAndForeignImagesAreRefused) {
  NEEDS(use_engine_client);
  const document::Value foreign =
      result_of("true", {"--image", load_image(document::object(), "s390x")});
  EXPECT_EQ(brief(foreign), "not_started image-refused");
  EXPECT_TRUE(has(foreign["reason"]["message"].text(), "linux/s390x"));
  EXPECT_TRUE(has(foreign["reason"]["message"].text(), backend::own_platform()));
  EXPECT_EQ(brief(result_of("env", {"--image", load_image(parse_json(R"({"Env": ["SECRET*"]})"))})),
            "not_started image-refused");
}

TEST_P(EachEngine, AFailedStartIsNotStartedWhateverTheEnginesCode) {
  NEEDS(use_engine_client);
  // Podman reports an unknown user as 126, Docker as 125.
  const Ran ran = cordon(
      {"run", "--json", "--engine", wrapper("a=${a/#--user=*/--user=nosuchuser}"), "--", "true"});
  EXPECT_EQ(brief(ran.json()), "not_started start-failed");
  EXPECT_TRUE(has(ran.json()["reason"]["message"].text(), "nosuchuser"));
  EXPECT_EQ(ran.status, 125);
  EXPECT_EQ(brief(result_of("true", {"--oci-runtime", "no-such-runtime"})),
            "not_started start-failed");
  EXPECT_EQ(brief(result_of("true", {"--oci-runtime", "runc"})), "exited 0");
}

TEST_P(Core, RemovingTheContainerIsLost) {
  NEEDS(use_engine_client);
  Running running = start_cordon(
      {"run", "--mode", "scratch", "--result", root / "result", "-c", "echo up; sleep 100"});
  ASSERT_EQ(running.read_line(), "up");
  run_program({engine_name(), "rm", "--force", containers()});
  EXPECT_EQ(running.finish().status, 125);
  const document::Value result = parse_json(read_file(root / "result"));
  EXPECT_EQ(brief(result), "lost");
  EXPECT_EQ(result["stdout"]["text"].text(), "up\n");
  EXPECT_EQ(result["sandbox"]["cleanup"].text(), "confirmed");
}

TEST_P(EachEngine, KillingTheClientIsLost) {
  Running running = start_cordon(
      {"run", "--mode", "scratch", "--result", root / "result", "-c", "echo up; sleep 100"});
  ASSERT_EQ(running.read_line(), "up");
  ::kill(-children_of(running.pid()).at(0), SIGKILL);
  EXPECT_EQ(running.finish().status, 125);
  EXPECT_EQ(brief(parse_json(read_file(root / "result"))), "lost");
}

TEST_P(EachEngine, PlanPrintsWhatRunRuns) {
  NEEDS(see_host_files);
  const std::string recorder = wrapper(cat("printf '%s\\n' \"$a\" >> ", root / "ran"));
  const document::Value plan =
      cordon({"plan", "--json", "--engine", recorder, "-e", "A=dummy-secret", "--", "true"}).json();
  EXPECT_FALSE(fs::exists(root / "ran"));
  EXPECT_TRUE(lacks(document::serialize(plan), "dummy-secret"));
  EXPECT_EQ(plan["policy"]["mode"].text(), "read-only");
  ASSERT_EQ(brief(result_of("true", {"--engine", recorder})), "exited 0");
  const std::string ran = read_file(root / "ran");
  const auto words = split(ran, '\n');
  ASSERT_EQ(words.size() + 1, plan["argv"].items().size());
  for (std::size_t i = 0; i < words.size(); ++i) {
    // These hold an id of their own.
    if (contains_any(words[i], {"--name=", "--label=cordon.", "target=/.cordon/pipe",
                                "target=/.cordon/input"}))
      continue;
    EXPECT_EQ(words[i], plan["argv"].items()[i + 1].text());
  }
}

}  // namespace
}  // namespace cordon::test
