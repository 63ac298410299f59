// The ways in which a sandbox differs from a CI runner. Nothing shows that one of them made a test
// fail, so a run on an earlier commit decides.
#include "preflight/preflight.hpp"

namespace cordon::preflight {

namespace {

/// The kernel counts the connections and packets for which the sandbox had no route.
bool has_lacked_a_route(const Subject& subject) {
  std::string counters;
  if (subject.session.is_open())
    succeeds([&] { counters = subject.inspection_in("", {}).ask({"cat", "/proc/net/snmp"}).out; });
  const auto lines = split(counters, '\n');
  if (lines.size() < 2) return false;
  const auto names = split(lines[0], ' ');
  const auto values = split(lines[1], ' ');
  const auto column = std::find(names.begin(), names.end(), "OutNoRoutes") - names.begin();
  return names.size() == values.size() && column < std::ssize(values) && values[column] != "0";
}

}  // namespace

std::vector<Problem> lacks_beside_ci(const Subject& subject, bool tests_ran,
                                     std::string_view output) {
  std::vector<Problem> found;
  const auto add = [&](std::string problem, std::string remedy) {
    found.push_back({{.kind = Finding::Kind::missing,
                      .problem = std::move(problem),
                      .remedy = std::move(remedy)}});
  };
  // Whoever writes a command into a config knows what it is given.
  if (!output.empty() && (tests_ran || subject.wanted.is_drafted)) {
    const bool is_refused = contains_any(output, {"ECONNREFUSED", "onnection refused"});
    if (is_refused && subject.profile.services.empty() &&
        contains_any(output, {"5432", "3306", "6379", "27017", "5672", "9200", "11211"}))
      add("nothing listens at the port of a database that the tests use",
          "add it to 'services' in .cordon.yml");
    if (contains_any(output,
                     {"Executable doesn't exist", "Could not find Chrom", "No binary for Chrome",
                      "Cypress binary is missing", "Unable to obtain driver"}))
      add("the tests need a browser", "name one in environment.packages, or leave those tests out");
    if (subject.wanted.is_drafted && contains_any(output, {": not found\n", ": command not found",
                                                           "executable file not found in $PATH"}))
      add("a program that the tests start was not found",
          "name its package in environment.packages");
    if (contains(output, "Could not find a valid Docker environment") ||
        contains(output, "Cannot connect to the Docker daemon"))
      add("the tests start containers, and a sandbox has no engine",
          "give them 'services', or leave them out");
    if (!policy::has_network(subject.session.plan().policy) &&
        (has_lacked_a_route(subject) ||
         contains_any(output,
                      {"EAI_AGAIN", "ENOTFOUND", "ENETUNREACH", "failure in name resolution",
                       "Name or service not known", "etwork is unreachable", "UnknownHostException",
                       "dial tcp: lookup", "Could not resolve host", "failed to lookup address"})))
      add("something tried to reach the network, which is closed",
          "grant its host with --allow-host, or leave out the tests that need it");
  }
  // Java and Node take a part of the memory that they find, so no limit is hit.
  if (contains_any(output, {"Java heap space", "JavaScript heap out of memory"}))
    add("a program ran out of the heap that it gives itself in this sandbox", "raise --memory");
  for (const project::LeftOut& one : subject.wanted.left_out) {
    if (one.may_matter)
      add(cat(quote(one.what), " of ", one.source, " is left out, since ", one.why),
          "'cordon init' writes a config, in which something else can take its place");
  }
  return found;
}

}  // namespace cordon::preflight
