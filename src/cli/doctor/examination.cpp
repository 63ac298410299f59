#include "cli/doctor/examination.hpp"

#include <array>

#include "backend/backend.hpp"
#include "backend/engine/engines.hpp"
#include "base/document/documents.hpp"
#include "base/host/files.hpp"
#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"
#include "cordon/sandbox.hpp"
#include "policy/enforcement.hpp"
#include "policy/hosts.hpp"
#include "policy/validate.hpp"

namespace cordon::doctor {
namespace {

using Status = Finding::Status;

constexpr const char* engine_fix =
    "look for a wrapper or an engine setting that changes the flags of 'cordon plan'; with Podman "
    "and crun, install runc; or try the other engine";

// Shell built-ins only, so that the test asks little of the image. Each prints what is wrong.
constexpr const char* closed_script = R"sh(
(: > /probe) 2>/dev/null && echo 'the root is writable'
[ "$1" = scratch ] || { (: > /workspace/probe) 2>/dev/null && echo 'the workspace is writable'; }
while read -r key value; do
  case "$key$value" in
    CapEff:*[!0]*|CapBnd:*[!0]*) echo 'capabilities are left';;
    NoNewPrivs:0) echo 'new privileges can be gained';;
  esac
done < /proc/self/status
if [ "$2" = kubernetes ]; then
  # A pod has routes. That its sockets cannot use them was attested before this ran.
  [ ! -e /var/run/secrets/kubernetes.io ] || echo "the service account's token is there"
  [ -z "$KUBERNETES_SERVICE_HOST" ] || echo "the cluster's variables are seen"
else
  { read -r header; read -r route && echo 'there is a route to a network'; } < /proc/net/route
fi
[ "$HOME" = /home/cordon ] || echo "the host's variables are seen"
(: > /tmp/probe && : > "$HOME/probe") || echo '/tmp or HOME is not writable'
)sh";
constexpr const char* leftovers_script = R"sh(
for process in /proc/[0-9]*; do
  case "$process" in /proc/1|/proc/$$) ;; *) echo 'a process outlived its command';; esac
done
)sh";

class SelfTest {
 public:
  SelfTest(Policy policy, EngineReport& report, std::stop_token stop)
      : policy_(std::move(policy)), report_(report), stop_(std::move(stop)) {
    policy_.workspace = folder_.get() / "project";
    fs::create_directories(policy_.workspace);
    fs::permissions(policy_.workspace, fs::perms(0755));
    host::replace_file(folder_.get() / "secret", "secret\n", 0644);
    fs::create_symlink(folder_.get() / "secret", policy_.workspace / "link");
  }

  void run(Network network) {
    auto opened = Sandbox::open(policy_, stop_);
    if (!opened) {
      const Reason& reason = opened.error();
      report_.findings.push_back(
          {"a sandbox starts", Status::fail, reason.message,
           contains(reason.remedy, "cordon doctor") ? engine_fix : reason.remedy});
      return;
    }
    Sandbox& sandbox = *opened;
    report_.image = sandbox.report().image;
    report_.image_id = sandbox.report().image_id;
    report_.findings.push_back({"a sandbox starts"});
    record("closed by default", errors_of(sandbox, closed_script));
    record("no host fallback", fails_closed());
    record("never started is not failed", outcomes_are_true(sandbox));
    record("the repository cannot widen its access",
           errors_of(sandbox,
                     "[ -L link ] || echo 'the workspace is missing'; [ ! -e link ] || echo 'a "
                     "link leads to the host'"));
    record("nothing outlives its run", nothing_outlives(sandbox));
    record_limits(sandbox.report());
    if (network != Network::none) try_network(network);
  }

 private:
  void try_network(Network network) {
    Policy open = policy_;
    open.network = network;
    const std::string name = cat("a sandbox starts with --network ", to_string(network));
    const auto opened = Sandbox::open(open, stop_);
    if (stop_.stop_requested()) throw Interrupted();
    report_.findings.push_back(
        opened ? Finding{name}
               : Finding{name, Status::fail, opened.error().message,
                         "repair the engine's networking: rootless Podman needs pasta or "
                         "slirp4netns and /dev/net/tun, and other engines a bridge"});
  }

  void record(const char* name, const std::string& problem) {
    if (stop_.stop_requested()) throw Interrupted();
    report_.findings.push_back(problem.empty() ? Finding{name}
                                               : Finding{name, Status::fail, problem, engine_fix});
  }

  void record_limits(const SandboxReport& sandbox) {
    if (sandbox.unenforced.empty()) report_.findings.push_back({"limits are in force"});
    for (const std::string& name : sandbox.unenforced) {
      const char* cause = policy::is_unmeasured(name, sandbox) ? "it cannot be measured from inside"
                                                               : "the engine does not enforce it";
      report_.findings.push_back(
          {name + " is in force", require_full_ ? Status::fail : Status::warn,
           cat(cause, ", so results say 'partial'"), policy::fix_for(name, sandbox)});
    }
  }

  std::string errors_of(Sandbox& sandbox, const char* script) {
    Request request = shell(script);
    append(request.argv,
           {"sh", std::string(to_string(policy_.mode.value_or(Mode::read_only))), policy_.engine});
    const Result result = sandbox.run(request, {}, stop_);
    if (!result.succeeded()) return "the test " + describe(result.ending);
    return join(split(result.out.head, '\n'), "; ");
  }

  std::string fails_closed() {
    Policy broken = policy_;
    broken.image = "localhost/cordon-doctor:absent";
    broken.pull = Pull::never;
    const fs::path marker = folder_.get() / "marker";
    const Result result = cordon::run(broken, {.argv = {"touch", marker}}, {}, stop_);
    if (fs::exists(marker)) return "a command ran on the host";
    return std::holds_alternative<NotStarted>(result.ending)
               ? ""
               : "without an image, the command " + describe(result.ending);
  }

  std::string outcomes_are_true(Sandbox& sandbox) {
    const Ending own = sandbox.run(shell("exit 125"), {}, stop_).ending;
    if (describe(own) != describe(Exited{125})) return "'exit 125' " + describe(own);
    const Ending missing = sandbox.run({.argv = {"/no/such/program"}}, {}, stop_).ending;
    return std::holds_alternative<NotStarted>(missing) ? ""
                                                       : "a missing program " + describe(missing);
  }

  std::string nothing_outlives(Sandbox& sandbox) {
    Request endless = shell("(trap '' HUP; while :; do :; done) & wait");
    endless.timeout = 100ms;
    const Ending ending = sandbox.run(endless, {}, stop_).ending;
    if (!std::holds_alternative<TimedOut>(ending)) return "an endless command " + describe(ending);
    std::string problem = errors_of(sandbox, leftovers_script);
    return problem.empty() && sandbox.close() != Cleanup::confirmed
               ? "the container was not seen to go"
               : problem;
  }

  Policy policy_;
  /// Reported with the other findings, rather than as a start that was refused.
  bool require_full_ = std::exchange(policy_.require_full, false);
  EngineReport& report_;
  std::stop_token stop_;
  host::TemporaryPath folder_;
};

/// The operator's engine, image and limits, without the access that they chose to add.
Policy closed_version_of(const Policy& policy) {
  Policy closed = policy::closed(policy);
  const bool needs_copy =
      policy.mode == Mode::scratch || !backend::abilities(policy).sees_host_files;
  closed.mode = needs_copy ? Mode::scratch : Mode::read_only;
  closed.hide = {};
  closed.limits.timeout = 20s;
  closed.limits.max_output = 64_KiB;
  return closed;
}

const char* status_name(Finding::Status status) {
  return std::array{"pass", "warn", "fail"}.at(static_cast<std::size_t>(status));
}

document::Value to_value(const EngineReport& engine) {
  document::Value checks = document::array();
  for (const Finding& finding : engine.findings) {
    checks.push(document::object({{"name", finding.name},
                                  {"status", status_name(finding.status)},
                                  {"detail", document::or_null(finding.detail)},
                                  {"fix", document::or_null(finding.fix)}}));
  }
  const auto facts = engine.facts.value_or(policy::EngineFacts());
  return document::object(
      {{"name", engine.name},
       {"usable", engine.facts.has_value()},
       {"reason", engine.unusable ? document::to_value(*engine.unusable) : nullptr},
       {"kind", engine.facts ? document::Value(facts.name()) : nullptr},
       {"path", document::or_null(facts.program)},
       {"version", document::or_null(facts.version)},
       {"rootless", engine.facts ? document::Value(facts.rootless) : nullptr},
       {"cgroups", document::or_null(facts.cgroups)},
       {"runtime", document::or_null(facts.runtime)},
       {"image", document::or_null(engine.image)},
       {"image_id", document::or_null(engine.image_id)},
       {"checks", checks}});
}

}  // namespace

bool Report::ok() const {
  const auto has_failed = [](const Finding& finding) { return finding.status == Status::fail; };
  return any_of(engines, [](const EngineReport& engine) { return engine.facts.has_value(); }) &&
         none_of(engines,
                 [&](const EngineReport& engine) { return any_of(engine.findings, has_failed); });
}

Report examine(const Policy& policy, const std::stop_token& stop) {
  policy::validate(policy);
  // After a repair, the next run should not go on with what was known before.
  backend::forget_engine(policy.engine);
  Report report;
  for (const std::string& name : backend::engine_candidates(policy.engine)) {
    EngineReport engine{.name = name};
    try {
      engine.facts = backend::probe_anew(policy, name, stop);
    } catch (const Refusal& refusal) {
      engine.unusable = refusal.reason();
    }
    if (engine.facts && !policy.oci_runtime.empty()) engine.facts->runtime = policy.oci_runtime;
    Policy closed = closed_version_of(policy);
    closed.engine = name;
    if (engine.facts) SelfTest(closed, engine, stop).run(policy.network);
    report.engines.push_back(std::move(engine));
  }
  return report;
}

std::string to_text(const Report& report) {
  std::string text;
  const auto line = [&text](const auto&... parts) { text += printable(cat(parts...)) + '\n'; };
  for (const EngineReport& engine : report.engines) {
    if (engine.unusable) {
      line(engine.name, ": not usable: ", engine.unusable->message);
      line("  fix: ", engine.unusable->remedy);
    }
    if (const auto& facts = engine.facts) {
      line(engine.name, ": ", facts->name(), " ", facts->version,
           facts->cgroups.empty() ? ""
                                  : cat(facts->rootless ? ", rootless" : ", rootful", ", cgroups ",
                                        facts->cgroups, ", ", facts->runtime),
           engine.image.empty() ? "" : ", image ", engine.image);
    }
    for (const Finding& finding : engine.findings) {
      line("  ", status_name(finding.status), "  ", finding.name,
           finding.detail.empty() ? "" : ": ", finding.detail);
      if (!finding.fix.empty()) line("        fix: ", finding.fix);
    }
  }
  line(report.ok() ? "Cordon is ready." : "Cordon is not ready.");
  return text;
}

std::string to_json(const Report& report) {
  return document::serialize(
      document::object({{"schema", document::schema_version},
                        {"ok", report.ok()},
                        {"reason", report.refusal ? document::to_value(*report.refusal) : nullptr},
                        {"engines", mapped(report.engines, to_value)}}));
}

}  // namespace cordon::doctor
