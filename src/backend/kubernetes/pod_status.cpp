#include "backend/kubernetes/pod_status.hpp"

#include <cmath>
#include <map>

#include "backend/engine/replies.hpp"
#include "backend/kubernetes/job_manifest.hpp"
#include "base/text/strings.hpp"
#include "base/text/units.hpp"

namespace cordon::backend {
namespace {

using document::Value;
using StandingKind = Standing::Kind;

const Value& state_of(const Value& pod, const std::string& container) {
  return item_with(pod["status"]["containerStatuses"], "name", container)["state"];
}

const Value& condition_of(const Value& pod, const char* type) {
  return item_with(pod["status"]["conditions"], "type", type);
}

std::string words_of(const Value& state) {
  const std::string message = gist(state["message"].text());
  return cat(state["reason"].text(), message.empty() ? "" : ": ", message);
}

/// What the cluster did to the whole pod.
std::optional<std::string> disruption_of(const Value& pod) {
  if (const Value& target = condition_of(pod, "DisruptionTarget");
      target["status"].text() == "True")
    return "the cluster ended its pod: " + words_of(target);
  if (!pod["status"]["reason"].is_null())
    return "the cluster ended its pod: " + words_of(pod["status"]);
  if (pod.is_null() || !pod["metadata"]["deletionTimestamp"].is_null())
    return "its pod was deleted";
  return std::nullopt;
}

double quantity(std::string_view text) {
  const auto digits = std::min(text.find_first_not_of("0123456789."), text.size());
  const auto unit = text.substr(digits);
  const double number = parse_decimal(text.substr(0, digits)).value_or(0);
  if (unit.empty() || unit == "m") return unit.empty() ? number : number / 1000;
  const auto power = std::string_view("kmgtpe").find(lowercase(unit)[0]) + 1;
  return number * std::pow(unit.ends_with('i') ? 1024 : 1000, power);
}

/// From a part such as "limited: limits.memory=1Gi,pods=5".
std::map<std::string, double> amounts_after(const std::string& text, std::string_view heading) {
  const std::string rest = text.substr(std::min(text.find(heading), text.size()));
  const auto words = split(rest, ' ');
  std::map<std::string, double> amounts;
  for (const auto pair : split(words.size() > 1 ? words[1] : "", ','))
    amounts[std::string(pair.substr(0, pair.find('=')))] =
        quantity(pair.substr(pair.find('=') + 1));
  return amounts;
}

}  // namespace

Standing standing_of(const Value& pod, const std::string& container) {
  const auto failed = [](Code code, const std::string& message, const char* remedy) {
    return Standing{StandingKind::failed, {code, message, remedy}};
  };
  const Value& first =
      item_with(pod["status"]["initContainerStatuses"], "name", folder_maker)["state"];
  const bool is_first_done = first.is_null() || first["terminated"]["exitCode"].text() == "0";
  if (!first["running"].is_null() && !disruption_of(pod)) return {};
  const Value& state = is_first_done ? state_of(pod, container) : first;
  if (const auto cause = disruption_of(pod))
    return failed(Code::start_failed, *cause + ", before it started", "try again");
  if (!state["running"].is_null()) return {StandingKind::running};
  const std::string& reason = state["waiting"]["reason"].text();
  if (contains(reason, "Image")) {
    return failed(Code::image_missing, "the node has no image: " + words_of(state["waiting"]),
                  reason == "ErrImageNeverPull"
                      ? "pass --pull missing"
                      : "check the name, and kubernetes.pull_secrets in the operator's config");
  }
  const Value& ended = state["terminated"];
  if (!ended.is_null() || reason.ends_with("Error")) {
    return failed(Code::start_failed,
                  cat("the pod's container did not start: ",
                      words_of(ended.is_null() ? state["waiting"] : ended),
                      ended.is_null() ? "" : cat(" (exit code ", ended["exitCode"].text(), ")")),
                  "check the image and the runtime class");
  }
  if (const Value& scheduled = condition_of(pod, "PodScheduled");
      scheduled["status"].text() == "False") {
    const std::string words = words_of(scheduled);
    return {
        StandingKind::waiting,
        {Code::start_failed,
         cat("no node takes the pod: ",
             words.substr(0, std::min(words.find(" preemption:"), words.find(" no new claims")))),
         "lower --memory or --cpus, or check the node selector, the nodes' CPU and the "
         "tolerations"}};
  }
  return {};
}

Standing standing_after(const std::string& refusal) {
  const std::string said = replace_all(gist(refusal), "Error creating: ", "");
  const auto limited = amounts_after(said, "limited: ");
  bool may_fit = contains_any(
      said, {"exceeded quota", "status unknown for quota", "Operation cannot be fulfilled"});
  for (const auto& [name, amount] : amounts_after(said, "requested: "))
    may_fit = may_fit && (!limited.contains(name) || amount <= limited.at(name));
  if (may_fit) {
    return {StandingKind::waiting,
            {Code::start_failed,
             "the quota is full: " + said.substr(said.find("forbidden: ") == std::string::npos
                                                     ? 0
                                                     : said.find("forbidden: ") + 11),
             "run fewer at once"}};
  }
  return {StandingKind::failed,
          {Code::start_failed, "the cluster refuses the sandbox: " + said,
           contains_any(said, {"quota", "usage per"})
               ? "set --memory and --cpus so that it fits, or use another --namespace"
               : "change what it names, or use another --namespace"}};
}

std::optional<Ending> ending_of(const Value& pod, const std::string& container) {
  if (const auto cause = disruption_of(pod)) return Lost{*cause};
  if (has_lost_its_node(pod)) return Lost{"the cluster has lost its pod's node"};
  const Value& ended = state_of(pod, container)["terminated"];
  if (ended.is_null()) return std::nullopt;
  // A container keeps this reason from any earlier kill, also if it then ends well.
  if (ended["reason"].text() == "OOMKilled" && ended["exitCode"].text() == "137")
    return OutOfMemory{};
  if (ended["exitCode"].text() == "0") return Lost{"the connection to its pod broke"};
  return Lost{
      cat("its container ended with ", ended["exitCode"].text(), " (", words_of(ended), ")")};
}

bool has_lost_its_node(const Value& pod) {
  return pod["status"]["phase"].text() == "Unknown" ||
         (condition_of(pod, "Ready")["status"].text() == "False" &&
          condition_of(pod, "ContainersReady")["status"].text() == "True" &&
          pod["spec"]["readinessGates"].is_null());
}

}  // namespace cordon::backend
