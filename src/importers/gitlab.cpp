// .gitlab-ci.yml, with the files of the same repository that it includes.
#include <set>

#include "base/text/glob.hpp"
#include "importers/containers.hpp"
#include "importers/expression.hpp"
#include "importers/matrix.hpp"
#include "policy/facts.hpp"
#include "project/files.hpp"

namespace cordon::importers {
namespace {

constexpr const char* first_file = ".gitlab-ci.yml";

/// A value, and the file that has it.
struct Setting {
  const Value* value = nullptr;
  std::string file;
};

/// Of a job, or of all. A later one wins, except that variables add up.
struct Settings {
  std::map<std::string, Setting, std::less<>> by_key;
  std::vector<Setting> variables;

  const Value& operator[](std::string_view key) const {
    static const Value none;
    const auto found = by_key.find(key);
    return found == by_key.end() ? none : *found->second.value;
  }

  void add(const Setting& map) {
    for (const auto& [key, value] : map.value->members()) {
      by_key[key] = {&value, map.file};
      if (key == "variables") variables.push_back({&value, map.file});
    }
  }
};

class Pipeline {
 public:
  explicit Pipeline(Reading& reading) : reading_(reading) {}

  void add_file(const std::string& file, int depth) {
    check(depth);
    if (!seen_.insert(file).second) return;
    const Value& whole = reading_.yaml(file);
    for (const Value* included : one_or_more(whole["include"])) {
      const std::string path = included->text() + (*included)["local"].text();
      const bool is_elsewhere = path.empty() || contains(path, "://");
      if (is_elsewhere || contains(folder_of(path), "*")) {
        reading_.unread.push_back(
            {"an included file", source_of(file, *included),
             is_elsewhere ? "it is not in the repository" : "its folder is a pattern"});
        continue;
      }
      const std::string normal = project::path_from("/", path).substr(1);
      for (const std::string& other : reading_.list(folder_of(normal))) {
        if (Glob::anchored(normal).covers(other)) add_file(other, depth + 1);
      }
    }
    for (const auto& [key, value] : whole.members()) {
      if (is_one_of(key, {"include", "stages", "workflow", "cache", "after_script"})) continue;
      if (key == "default") {
        usual_.add({&value, file});
      } else if (is_one_of(key, {"variables", "image", "services", "before_script"})) {
        usual_.by_key[key] = {&value, file};
        if (key == "variables") usual_.variables.push_back({&value, file});
      } else {
        if (!definitions_.contains(key)) names.push_back(key);
        definitions_[key].push_back({&value, file});
      }
    }
  }

  Settings settings_of(const std::string& name) const {
    Settings made = usual_;
    add_definition(made, name, 0);
    return made;
  }

  std::string source_of_job(const std::string& name) const {
    const Setting& last = definitions_.at(name).back();
    return source_of(last.file, *last.value);
  }

  /// Its items, where a list in it and what `!reference` names count as theirs.
  std::vector<Setting> items_of(const Settings& job, std::string_view key) const {
    std::vector<Setting> items;
    if (const auto found = job.by_key.find(key); found != job.by_key.end())
      add_items(found->second, items, 0);
    return items;
  }

  Environment variables_of(const Settings& job, const Value& cell, bool is_a_push) const {
    Environment env{
        {"CI_PROJECT_DIR", policy::inside::workspace},
        {"CI_PIPELINE_SOURCE", is_a_push ? "push" : "merge_request_event"},
        {"CI_DEFAULT_BRANCH", "main"},
        {"CI_COMMIT_REF_NAME", is_a_push ? "main" : "change"},
        {is_a_push ? "CI_COMMIT_BRANCH" : "CI_MERGE_REQUEST_IID", is_a_push ? "main" : "1"}};
    if (!is_a_push) env["CI_MERGE_REQUEST_ID"] = "1";
    for (const Setting& given : job.variables) {
      reading_.spend(*given.value);
      for (const auto& [name, value] : variables_in(*given.value)) env[name] = value;
    }
    for (const auto& [name, value] : variables_in(cell)) env[name] = value;
    // A value may name a variable whose own value names another.
    for (int round = 0; round < 3; ++round) {
      const Environment before = env;
      for (auto& [name, value] : env) {
        if (contains(value, "$")) value = with_variables(value, before, unknown);
        reading_.spend(value.size());
      }
    }
    return env;
  }

  bool runs(const Settings& job, const Value& cell, bool is_a_push) const {
    const auto starts_by_itself = [](const Value& when) {
      return !is_one_of(when.text(), {"never", "manual", "on_failure"});
    };
    Contexts contexts{{"env", document::object()}};
    for (const auto& [name, value] : variables_of(job, cell, is_a_push))
      contexts["env"].add(name, value);
    const std::vector<Setting> rules = items_of(job, "rules");
    for (const Setting& rule : rules) {
      const Value& given = *rule.value;
      reading_.spend(given);
      const bool holds = may_hold(given["if"], contexts);
      const bool is_sure =
          given["if"].is_null() || is_known(evaluate(given["if"].text(), contexts).text());
      if (holds && (is_sure || starts_by_itself(given["when"])))
        return starts_by_itself(given["when"]);
    }
    const Value& only = job["only"].members().empty() ? job["only"] : job["only"]["refs"];
    const auto fits = [&](const Value* ref) {
      return is_a_push ? is_one_of(ref->text(), {"branches", "pushes", "main", "master"})
                       : is_one_of(ref->text(), {"merge_requests", "branches"});
    };
    return rules.empty() && starts_by_itself(job["when"]) &&
           (only.is_null() || any_of(one_or_more(only), fits));
  }

  Run run_of(const Settings& job, const Value& cell, bool is_a_push) const {
    Run run{.env = variables_of(job, cell, is_a_push)};
    if (!job.variables.empty())
      run.env_source = source_of(job.variables.back().file, *job.variables.back().value);
    const auto name_in = [&](const Value& image) {
      return with_variables(image.text() + image["name"].text(), run.env, unknown);
    };
    for (const Setting& image : items_of(job, "image"))
      take_image(run, name_in(*image.value), source_of(image.file, *image.value));
    // A service gets the job's variables.
    Environment for_services = run.env;
    std::erase_if(for_services, [](const auto& one) {
      return one.first.starts_with("CI_") || !is_known(one.second);
    });
    for (const Setting& service : items_of(job, "services")) {
      const Value& given = *service.value;
      const std::string image = name_in(given);
      const std::string& alias = given["alias"].text();
      Container one{.name = alias.empty()
                                ? replace_all(image.substr(0, image.find_first_of(":@")), "/", "-")
                                : alias.substr(0, alias.find_first_of(", ")),
                    .image = image,
                    .source = source_of(service.file, given),
                    .env = variables_in(given["variables"]),
                    .entrypoint = given["entrypoint"],
                    .command = given["command"]};
      one.env.insert(for_services.begin(), for_services.end());
      reading_.spend(run.env.size() * 100);
      if (contains(image, "dind")) run.is_foreign = true;
      add_service(run, one);
    }
    for (const char* key : {"before_script", "script"}) {
      for (const Setting& line : items_of(job, key))
        run.add_script(line.file, *line.value, {.run = line.value->text(), .goes_on = true});
    }
    return run;
  }

  Words names;

 private:
  void check(int depth) const {
    reading_.spend(1000);
    if (depth > Reading::deepest_include)
      throw document::Invalid(cat("files or jobs use each other more than ", depth - 1, " deep"));
  }

  void add_definition(Settings& made, const std::string& name, int depth) const {
    check(depth);
    const auto found = definitions_.find(name);
    if (found == definitions_.end()) return;
    for (const Setting& definition : found->second) {
      for (const Value* base : one_or_more((*definition.value)["extends"]))
        add_definition(made, base->text(), depth + 1);
      reading_.spend(*definition.value);
      made.add(definition);
    }
  }

  void add_items(const Setting& given, std::vector<Setting>& items, int depth) const {
    check(depth);
    const std::vector<Value>& path = (*given.value)["!reference"].items();
    if (path.size() == 2) {
      Settings other;
      add_definition(other, path[0].text(), depth + 1);
      if (other.by_key.contains(path[1].text()))
        add_items(other.by_key.at(path[1].text()), items, depth + 1);
    } else if (given.value->kind() == Value::Kind::array) {
      for (const Value& item : given.value->items())
        add_items({&item, given.file}, items, depth + 1);
    } else if (!given.value->is_null()) {
      items.push_back(given);
    }
  }

  Reading& reading_;
  std::set<std::string> seen_;
  Settings usual_;
  std::map<std::string, std::vector<Setting>> definitions_;
};

std::vector<Value> cells_in(const Settings& job, Reading& reading) {
  std::vector<Value> cells;
  for (const Value& matrix : job["parallel"]["matrix"].items()) {
    append(cells, cells_of(matrix, reading));
    if (cells.size() > Reading::most_cells)
      throw document::Invalid(cat("it has more than ", Reading::most_cells, " cells"));
  }
  return cells.empty() ? std::vector{document::object()} : cells;
}

/// A job gets what those before it have built, so their steps come first.
Run with_earlier_builds(const Pipeline& pipeline, const std::string& name, Run run) {
  const Settings job = pipeline.settings_of(name);
  const Value& named = job["dependencies"].is_null() ? job["needs"] : job["dependencies"];
  std::vector<Step> steps;
  for (const std::string& other : pipeline.names) {
    if (other == name || other.starts_with('.')) continue;
    const Settings earlier = pipeline.settings_of(other);
    const auto is_it = [&](const Value& need) { return need.text() + need["job"].text() == other; };
    const bool is_before =
        named.is_null() ? earlier["stage"].text() == "build" && job["stage"].text() != "build"
                        : any_of(named.items(), is_it);
    if (!is_before || earlier["artifacts"]["paths"].is_null() || steps.size() > Reading::most_steps)
      continue;
    Run build = pipeline.run_of(earlier, {}, false);
    if (!build.steps.empty()) build.steps[0].goes_on = false;
    append(steps, build.steps);
    append(run.tools, build.tools);
  }
  if (!run.steps.empty()) run.steps[0].goes_on = false;
  run.steps.insert(run.steps.begin(), steps.begin(), steps.end());
  return run;
}

}  // namespace

std::vector<Job> gitlab_jobs(Reading& reading) {
  const auto pipeline = std::make_shared<Pipeline>(reading);
  std::vector<Job> jobs;
  if (!reading.attempt(first_file, [&] { pipeline->add_file(first_file, 0); })) return jobs;
  for (const std::string& name : pipeline->names) {
    Job job{.name = name, .source = pipeline->source_of_job(name)};
    const auto add_cells = [&] {
      const Settings settings = pipeline->settings_of(name);
      const std::string tags = lowercase(join(mapped(settings["tags"].items(), &Value::text), " "));
      if (!settings["trigger"].is_null())
        reading.unread.push_back({"the job " + name, job.source, "it starts another pipeline"});
      if (settings["script"].is_null() || contains_any(tags, {"windows", "macos"})) return;
      job.title = settings["stage"].text();
      for (const Value& cell : cells_in(settings, reading)) {
        const bool is_a_push = !pipeline->runs(settings, cell, false);
        if (is_a_push && !pipeline->runs(settings, cell, true)) continue;
        job.is_for_pull_requests = job.is_for_pull_requests || !is_a_push;
        Values values = values_of(cell);
        if (is_surely_true(settings["allow_failure"])) values.emplace_back("allow_failure", "next");
        job.cells.push_back({values, [=] {
                               return with_earlier_builds(
                                   *pipeline, name,
                                   pipeline->run_of(pipeline->settings_of(name), cell, is_a_push));
                             }});
      }
    };
    if (!name.starts_with('.') && reading.attempt(job.source, add_cells) && !job.cells.empty())
      jobs.push_back(std::move(job));
  }
  return jobs;
}

}  // namespace cordon::importers
