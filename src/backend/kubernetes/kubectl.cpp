#include "backend/kubernetes/kubectl.hpp"

#include "backend/engine/replies.hpp"
#include "base/host/environment.hpp"
#include "base/text/strings.hpp"

namespace cordon::backend {

Kubectl Kubectl::of(const Kubernetes& settings) {
  const auto program = host::find_program("kubectl");
  if (!program) throw Refusal(Code::engine_missing, "kubectl is not on PATH", "install kubectl");
  const std::string given = host::variable("KUBECONFIG").value_or("");
  std::vector<std::string> files;
  for (const auto file : split(given, ':')) files.push_back(std::filesystem::absolute(file));
  return {*program, settings.context, settings.namespace_name, join(files, ":")};
}

std::string Kubectl::text() const {
  return document::serialize(std::vector{program, context, namespace_name, config_files});
}

Kubectl Kubectl::from_text(const std::string& text) {
  const auto parts = document::parse(text).items();
  return {parts.at(0).text(), parts.at(1).text(), parts.at(2).text(), parts.at(3).text()};
}

// No --request-timeout: with it, kubectl does not fall back on the account of its own pod.
host::Command Kubectl::command(const host::Argv& arguments) const {
  host::Command made{.argv = {program}};
  if (!context.empty()) made.argv.push_back("--context=" + context);
  if (!namespace_name.empty()) made.argv.push_back("--namespace=" + namespace_name);
  append(made.argv, arguments);
  Environment env = host::all_variables();
  if (!config_files.empty()) env["KUBECONFIG"] = config_files;
  env["KUBECTL_KUBERC"] = "false";  // That file could change what a command prints, or make it ask.
  auto& entries = made.env.emplace();
  for (const auto& [name, value] : env) entries.push_back(cat(name, '=', value));
  return made;
}

host::Completed Kubectl::ask(const host::Argv& arguments, host::CaptureOptions options) const {
  return host::capture(command(arguments), std::move(options));
}

std::vector<document::Value> Kubectl::list(const std::string& kind, const std::string& selection,
                                           const std::stop_token& stop) const {
  // One object a line, since a document's size is bounded and a list's is not.
  const auto answer =
      ask({"get", kind, selection, R"(--output=jsonpath={range .items[*]}{@}{"\n"}{end})"},
          {.stop = stop, .max_out = 256U << 20U});
  if (!answer.ok()) throw cluster_fault(answer);
  return mapped(split(answer.out, '\n'), [](auto line) { return document::parse(line); });
}

policy::EngineFacts cluster_facts() {
  return {.kind = policy::EngineFacts::Kind::kubernetes,
          .program = "kubectl",
          .remote = true,
          .sees_cache = false};
}

policy::EngineFacts probe_cluster(const Kubernetes& settings, const std::stop_token& stop) {
  const Kubectl kubectl = Kubectl::of(settings);
  const auto answer = kubectl.ask({"version", "--output=json"}, {.stop = stop});
  if (!answer.ok()) throw cluster_fault(answer);
  policy::EngineFacts facts = cluster_facts();
  facts.program = kubectl.program;
  facts.version = document::parse(answer.out)["serverVersion"]["gitVersion"].text();
  return facts;
}

Refusal cluster_fault(const host::Completed& answer) {
  // Its own log repeats each error of discovery several times.
  auto lines = split(answer.err, '\n');
  std::erase_if(lines, [](auto line) {
    return line.starts_with("Warning:") || contains_any(line, {".go:", "\"Unhandled Error\""});
  });
  const std::string said = replace_all(gist(lines.empty() ? answer.err : join(lines, "\n")),
                                       "error when creating \"STDIN\": ", "");
  if (contains_any(said, {"cannot create resource", "cannot list resource", "cannot watch resource",
                          "cannot get resource", "cannot patch resource", "cannot delete resource",
                          "Unauthorized", "must be logged in"})) {
    return {Code::engine_denied, "the cluster denies access: " + said,
            "log in, or give this account the Role of Cordon's manual (docs/kubernetes.md)"};
  }
  if (contains_any(said, {"Error from server", " is invalid", " is forbidden"})) {
    return {Code::start_failed, "the cluster refuses the sandbox: " + said,
            "change what it names, or use another --namespace"};
  }
  return {
      Code::engine_unreachable,
      cat("the cluster cannot be reached: ", answer.status ? said : "it did not answer in time"),
      "check that 'kubectl get pods' works, or pass --kube-context"};
}

}  // namespace cordon::backend
