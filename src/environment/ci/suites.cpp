#include "environment/ci/suites.hpp"

#include "importers/containers.hpp"
#include "importers/matrix.hpp"
#include "protocol/codec.hpp"

namespace cordon::environment::ci {
namespace {

using importers::Job;
using project::Tool;

/// A job whose usual cell has no test may have one in another.
constexpr std::size_t cells_to_try = 3;

std::string without_expressions(std::string text) {
  for (auto at = text.find("${{"); at != std::string::npos; at = text.find("${{", at))
    text.erase(at, std::min(text.find("}}", at), text.size()) - at);
  return text;
}

void rank(Suite& suite, const Job& job, const importers::Cell& cell) {
  importers::Oddness oddness;
  oddness.add(without_expressions(cat(job.name, ' ', job.title)));
  oddness.add(cell.values);
  const bool has_a_usual_name =
      is_one_of(lowercase(job.name), {"test", "tests", "unit", "unit-test", "unit-tests", "ci",
                                      "build", "main", "linux", "ubuntu"});
  suite.name = job.name;
  suite.source = job.source;
  suite.is_foreign = suite.is_foreign || oddness.is_foreign;
  suite.penalty += 2 * std::min(oddness.count, 3) + (job.is_for_pull_requests ? 0 : 3) -
                   (has_a_usual_name ? 1 : 0);
}

void add_versions(Suite& suite, const std::vector<Tool>& more) {
  for (const Tool& other : more) {
    const auto* kind = ecosystems::installable(other.name);
    const auto version = kind == nullptr ? std::nullopt : kind->read_version(other.version);
    for (Tool& tool : suite.tools) {
      if (version && tool.name == other.name && tool.version != *version &&
          !has_item(tool.others, *version) && tool.others.size() < 20)
        tool.others.push_back(*version);
    }
  }
}

bool differs_only_in_steps(const importers::Run& a, const importers::Run& b) {
  const auto scripts = [](const importers::Run& run) {
    return mapped(run.steps, [](auto& step) { return step.run + step.in; });
  };
  return a.env == b.env && mapped(a.tools, &Tool::version) == mapped(b.tools, &Tool::version) &&
         protocol::encode(a.services) == protocol::encode(b.services) && scripts(a) != scripts(b);
}

/// For a matrix that parts the tests, as into shards or packages. Returns whether the other cell
/// differs in nothing else.
bool add_tests(Suite& suite, const Suite& other) {
  const auto builds = [](const Suite& one) { return mapped(one.builds, &Call::words); };
  if (other.is_foreign || other.needs_browser != suite.needs_browser ||
      other.penalty > suite.penalty + 2 || builds(suite) != builds(other) ||
      protocol::encode(suite.wishes) != protocol::encode(other.wishes) ||
      suite.profile.commands.size() > 50)
    return false;
  for (const auto list : {&project::Profile::compile, &project::Profile::commands}) {
    for (const project::Command& command : other.profile.*list) {
      if (none_of(suite.profile.*list,
                  [&](const auto& one) { return one.run == command.run && one.in == command.in; }))
        (suite.profile.*list).push_back(command);
    }
  }
  for (const auto list : {&Suite::tests, &Suite::followed, &Suite::replaced, &Suite::calls})
    append(suite.*list, other.*list);
  suite.scripts.insert(other.scripts.begin(), other.scripts.end());
  return true;
}

std::optional<Suite> read_job(Job job, importers::Reading& reading, const project::Files& files,
                              Cells wanted) {
  importers::sort_cells(job.cells);
  const bool is_named_for_tests = ecosystems::kind_by_name(job.name) == Purpose::Kind::tests;
  const auto read = [&](const importers::Cell& cell, bool may_lack_tests) {
    std::optional<Suite> one = suite_of(cell.read(), reading, files, may_lack_tests);
    if (one) rank(*one, job, cell);
    return one;
  };
  std::optional<Suite> suite;
  std::size_t next = 0;
  while (!suite && next < std::min(job.cells.size(), cells_to_try))
    suite = read(job.cells[next++], false);
  if (!suite && is_named_for_tests) suite = read(job.cells[0], true);
  if (!suite || suite->is_foreign) return suite;
  const importers::Run first = job.cells[next == 0 ? 0 : next - 1].read();
  std::set<std::string> seen;
  std::size_t others = 0;
  for (; next < job.cells.size(); ++next) {
    const importers::Cell& cell = job.cells[next];
    importers::Oddness oddness;
    oddness.add(cell.values);
    if (oddness.is_foreign) break;
    if (auto other = wanted == Cells::all ? read(cell, false) : std::nullopt;
        other && !other->is_foreign)
      suite->other_cells.push_back(*std::move(other));
    // Only a cell with a new value can have a new version, or other tests.
    const std::size_t known = seen.size();
    for (const auto& [key, value] : cell.values) seen.insert(cat(key, '=', value));
    ++others;
    if (seen.size() == known) continue;
    const importers::Run run = cell.read();
    add_versions(*suite, run.tools);
    if (wanted == Cells::all || !differs_only_in_steps(run, first)) continue;
    if (const auto other = read(cell, false); other && add_tests(*suite, *other)) --others;
  }
  if (others > 0 && wanted == Cells::first)
    suite->left_out.push_back({cat(counted(others, "other cell"), " of ", job.name), job.source,
                               "'cordon init --matrix' writes them"});
  return suite;
}

std::string first_version(const Suite& suite) {
  return suite.tools.empty() ? "" : suite.tools[0].version;
}

}  // namespace

std::vector<Tool> Suites::tools() const {
  std::vector<Tool> found;
  const auto add = [&](const Suite& suite, bool is_first) {
    for (Tool tool : suite.tools) {
      tool.is_called = tool.is_called && is_first;
      if (!has_item(mapped(found, &Tool::name), tool.name)) found.push_back(std::move(tool));
    }
  };
  for (const Suite& suite : all) {
    if (!suite.is_foreign) add(suite, &suite == all.data());
  }
  if (devcontainer) add(*devcontainer, false);
  return found;
}

Suites read_suites(const project::Tree& tree, const project::Files& files, Cells cells) {
  importers::Reading reading(tree);
  Suites made;
  std::vector<Job> jobs = importers::github_jobs(reading);
  append(jobs, importers::gitlab_jobs(reading));
  // If the budget runs out, it should not be on these.
  std::stable_partition(jobs.begin(), jobs.end(),
                        [](const Job& job) { return contains(lowercase(job.name), "test"); });
  for (const Job& job : jobs) {
    reading.attempt(job.source, [&] {
      if (auto suite = read_job(job, reading, files, cells)) made.all.push_back(*std::move(suite));
    });
  }
  // Some projects have a job for each version.
  std::stable_sort(made.all.begin(), made.all.end(), [](const Suite& a, const Suite& b) {
    const auto key = [](const Suite& one) {
      return std::tuple(one.is_foreign, one.needs_browser, one.penalty);
    };
    return key(a) != key(b) ? key(a) < key(b)
                            : compare_versions(first_version(a), first_version(b)) > 0;
  });
  reading.attempt("devcontainer.json", [&] {
    if (auto run = importers::read_devcontainer(reading))
      made.devcontainer = suite_of(*std::move(run), reading, files, true);
  });
  importers::Run compose;
  reading.attempt("compose",
                  [&] { importers::add_compose_services(compose, reading, "", {}, {}, {}); });
  made.of_compose = std::move(compose.services);
  made.mistakes = std::move(reading.mistakes);
  made.unread = std::move(reading.unread);
  return made;
}

}  // namespace cordon::environment::ci
