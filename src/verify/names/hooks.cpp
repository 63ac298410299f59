#include "verify/names/hooks.hpp"

#include "base/text/embedded.hpp"
#include "protocol/copied_tree.hpp"
#include "sandbox/fetch.hpp"
#include "verify/names/records.hpp"
#include "verify/names/reports.hpp"

namespace cordon::verification {
namespace {

std::string in_hooks(std::string_view name = "") {
  return child_path(cat(policy::inside::home, "/.cordon-tests"), name);
}

}  // namespace

void Hooks::send_files() {
  std::string frames;
  protocol::Outbox outbox;
  protocol::TreeSender sender(outbox, [&] {
    frames += outbox.pending();
    outbox.consume(outbox.pending().size());
  });
  struct stat status {};
  status.st_mode = 0755;
  const auto add = [&](std::string_view name, std::string_view content) {
    sender.file(in_hooks(name).substr(1), status, content);
  };
  for (const char* name : {"node.cjs", "ruby.rb", "phpunit.php"})
    add(name, embedded_text(cat("src/verify/hooks/", name)));
  add("python/sitecustomize.py", embedded_text("src/verify/hooks/sitecustomize.py"));
  add("bin/node", embedded_text("src/verify/hooks/node.sh"));
  add("cordon.ini", cat("auto_prepend_file=", in_hooks("phpunit.php"), '\n'));
  // Under --root the command may have another user.
  status.st_mode = 0777;
  sender.folder(in_hooks(cat(prefix_, commands_)).substr(1), status);
  add(cat(prefix_, commands_, "/records"), "");
  sender.finish();
  sandbox::feed(sandbox::file_runner(sandbox_.session),
                {.kind = protocol::FileJob::Kind::store_from_root}, frames, stop_);
}

// Many commands set PYTHONPATH. Nothing is written where the host would keep it.
void Hooks::prepare_python(const Request& request) {
  if (!folders_with_python_.insert(request.workdir).second) return;
  const policy::Plan& plan = sandbox_.session.plan();
  if (any_of(plan.policy.mounts, [](const Mount& mount) { return mount.writable; })) return;
  Request install = request;
  install.argv = {"python3", in_hooks("python/sitecustomize.py")};
  if (plan.mode() == Mode::scratch) install.argv.emplace_back("--may-change-environment");
  sandbox_.session.run(install, {}, stop_, {.is_question = true});
}

void Hooks::add_to(Request& request, const preflight::Step& step) {
  ++commands_;
  // The last command may have emptied the home, and Node would not start without its hook.
  if (!succeeds([this] { send_files(); })) {
    sandbox_.warnings.emplace_back(
        "most runners cannot name their tests, since $HOME cannot be written");
    return;
  }
  const auto uses = [&](std::string_view family) {
    return any_of(ecosystems::all(), [&](const ecosystems::Ecosystem* one) {
      return one->family == family &&
             any_of(step.calls(), [&](const ecosystems::Call& call) { return one->owns(call); });
    });
  };
  if (uses("Python")) prepare_python(request);
  const Environment usual = sandbox_.session.plan().env_in(request.workdir);
  const auto value_of = [&](const std::string& name) -> std::string {
    if (request.env.contains(name)) return request.env.at(name);
    return usual.contains(name) ? usual.at(name) : "";
  };
  const auto add = [&](const std::string& name, char separator, const std::string& more) {
    const std::string value = value_of(name);
    request.env[name] = value.empty() ? more : cat(value, separator, more);
  };
  request.env["CORDON_TEST_REPORT"] = in_hooks(cat(prefix_, commands_, "/records"));
  add("NODE_OPTIONS", ' ', "--require " + in_hooks("node.cjs"));
  add("PYTHONPATH", ':', in_hooks("python"));
  add("RUBYOPT", ' ', "-r" + in_hooks("ruby.rb"));
  if (goes_on_) {
    request.env["CORDON_TEST_GOES_ON"] = "1";
    add("MAVEN_OPTS", ' ', "-Dmaven.test.failure.ignore=true");
    std::string& script = request.argv.back();
    if (script.starts_with("cargo test") && !contains(script, "--no-fail-fast"))
      script.insert(10, " --no-fail-fast");
  }
  // An empty entry stands for PHP's own folder.
  request.env["PHP_INI_SCAN_DIR"] = cat(value_of("PHP_INI_SCAN_DIR"), ':', in_hooks());
  if (uses(ecosystems::named("npm")->family) && !value_of("PATH").empty())
    request.env["PATH"] = cat(in_hooks("bin"), ':', value_of("PATH"));
  for (const auto& [name, value] :
       Environment{{"GTEST_OUTPUT", cat("xml:", in_hooks(cat(prefix_, commands_, '/')))},
                   {"CTEST_OUTPUT_ON_FAILURE", "1"},
                   {"VSTestLogger", "trx"}}) {
    if (value_of(name).empty()) request.env[name] = value;
  }
}

std::vector<Cases> Hooks::read(Environment& versions) {
  std::vector<Cases> all(1);
  Cases of_hooks;
  Records records(of_hooks, versions, sandbox_.session.plan().setup.workspace);
  std::string name;
  std::string content;
  const auto end_report = [&] {
    if (!name.ends_with(".xml") || content.size() > largest_report.count) return;
    try {
      add_report(all.back(), content,
                 name.starts_with("phpunit-") ? Source::phpunit : Source::googletest);
      all.emplace_back();
    } catch (const document::Invalid&) {
      // Its runner has crashed, which the exit status tells.
    }
  };
  sandbox::fetch_tree(sandbox_.session,
                      {.patterns = {in_hooks(cat(prefix_, commands_, "/*")).substr(1)},
                       .max_bytes = (1_GiB).count,
                       .max_files = 100'000,
                       .is_for_snapshot = true},
                      {[&](const protocol::TreeEntry& entry) {
                         end_report();
                         name = base_name(entry.path);
                         content.clear();
                       },
                       [&](std::string_view bytes) {
                         if (name == "records") return records.add(bytes);
                         if (content.size() <= largest_report.count) content += bytes;
                       }},
                      stop_);
  end_report();
  all.back() = std::move(of_hooks);
  return all;
}

}  // namespace cordon::verification
